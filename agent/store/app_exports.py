"""The conversations.json that the ChatGPT and Claude apps export."""

from typing import Any

Json = dict[str, Any]


def is_a_conversation(item: Any) -> bool:
    return isinstance(item, dict) and bool(item.keys() & {"mapping", "chat_messages"})


def title_of(conversation: Json) -> str:
    return str(conversation.get("title") or conversation.get("name") or "")


def turns_of(conversation: Json) -> list[Json]:
    if "mapping" in conversation:
        return _chatgpt_turns(conversation)
    return [_claude_turn(message) for message in conversation["chat_messages"]]


def _chatgpt_turns(conversation: Json) -> list[Json]:
    """What the person saw. Edits make a tree, and the branch that was last shown ends at `current_node`."""
    nodes, place, turns = dict(conversation["mapping"]), conversation["current_node"], []
    while node := nodes.pop(place, None):
        message, place = node.get("message"), node.get("parent")
        if not message or (message.get("metadata") or {}).get("is_visually_hidden_from_conversation"):
            continue
        role, parts = message["author"]["role"], message["content"].get("parts") or []
        if role in ("user", "assistant") and message.get("recipient", "all") == "all":
            turns.append({"role": role, "parts": [_chatgpt_part(part) for part in parts]})
    return turns[::-1]


def _chatgpt_part(part: Json | str) -> Json | str:
    if isinstance(part, str):
        return part
    return part.get("text") or {"type": "image" if "image" in part["content_type"] else "file"}


def _claude_turn(message: Json) -> Json:
    files = [file.get("extracted_content") for file in message.get("attachments") or []]
    return {"role": message["sender"], "parts": [*files, *(message.get("content") or [message["text"]])]}
