from agent.models.local.chat_model import LocalChatModel
from agent.prompts import Prompts
from agent.scope import Scope
from agent.settings import load_settings


def load(name, home, **options):
    settings = load_settings({"model": name, "home": home, **options})
    return LocalChatModel.load(settings, Prompts(settings), Scope())
