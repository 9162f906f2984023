"""The steps that lead a small model, in order. Each is a module of `agent/guide/steps/`."""

GUIDANCE_STEPS = (
    "reminder",
    "cite",  # it adds to the answer that comes back from the steps below
    # At the question.
    "route",
    "common_knowledge",
    "first_search",
    "read_table",  # it may take the place of the query that comes back
    "query",
    "one_sum",
    "working",
    # After a search. Those below `notes` act on its note.
    "first_page",
    "notes",
    "note_sum",
    "next_search",
    "more_pages",
    "nothing_found",
    "quote",
    # After a query, or the calculator.
    "query_again",
    "doubt",
    "sum_again",
    # These two check the reply that comes back from the steps below them.
    "figures",
    "arguments",
    # When the tools have done what they can.
    "hand_on",
    "answer",
)
