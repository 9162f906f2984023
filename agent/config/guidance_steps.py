"""The steps that lead a small model, in order. Each is a module of `agent/guide/steps/`."""

GUIDANCE_STEPS = (
    "reminder",
    # At the question.
    "route",
    "first_search",
    "working",
    # After a search. Those below `notes` act on its note.
    "first_page",
    "notes",
    "note_sum",
    "next_search",
    "more_pages",
    "nothing_found",
    # After the calculator.
    "sum_again",
    # These two check the reply that comes back from the steps below them.
    "figures",
    "arguments",
    # When the tools have done what they can.
    "hand_on",
    "answer",
)
