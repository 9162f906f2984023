"""The least that runs a tool loop on LangChain: the baseline of overhead.py."""

import os
import sys

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI


def calculator(expression: str) -> str:
    """Add numbers."""
    return str(sum(map(int, expression.split("+"))))


if __name__ == "__main__":
    model = ChatOpenAI(model="stand-in", base_url=os.environ["OPENAI_BASE_URL"])
    print(create_agent(model, [calculator]).invoke({"messages": [{"role": "user", "content": sys.argv[1]}]}))
