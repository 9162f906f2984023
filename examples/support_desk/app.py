"""A support desk in FastAPI: per-customer tools, a typed answer, an approval and a delegate.

uvicorn --factory examples.support_desk.app:create_app
"""

import os
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import Depends, FastAPI, Header, HTTPException
from pydantic import BaseModel

from agent import Agent, AgentError, Result, ToolError, context, tool


@dataclass
class Order:
    customer: str
    place: str
    is_refunded: bool = False


@dataclass(frozen=True)
class Visit:
    """What the tools are given. The model can neither see it nor choose it."""

    customer: str
    orders: dict[int, Order]


class Reply(BaseModel):
    message: str
    topic: Literal["delivery", "refund", "other"]


class Question(BaseModel):
    text: str


class Decision(BaseModel):
    approved: list[str]  # ids, so that a request that is sent twice can't approve a later call


def _own_order(number: int) -> Order:
    visit: Visit = context().deps
    order = visit.orders.get(number)
    if not order or order.customer != visit.customer:
        raise ToolError(f"This customer has no order {number}.")
    return order


@tool
async def order_status(order: int) -> str:
    """Look up where one of the customer's orders is."""
    return _own_order(order).place


@tool(confirm=True)
async def refund(order: int) -> str:
    """Refund one of the customer's orders."""
    _own_order(order).is_refunded = True
    return "Refunded."


def signed_in(x_customer: Annotated[str, Header()]) -> str:
    """A real desk would check a login here."""
    return x_customer


def create_app(model: Any = None, staff_token: str | None = None) -> FastAPI:
    orders = {1042: Order("aiko", "At the Osaka depot."), 1043: Order("ben", "Delivered.")}
    waiting: dict[str, str] = {}  # each paused run's customer
    policy = Agent(
        model,
        [],
        name="policy",
        description="Answers questions about the shop's rules for returns and refunds.",
        system="Orders can be refunded within 30 days. Food can't be returned.",
    )
    desk = Agent(
        model, [order_status, refund, policy], system="You are a shop's support desk.", schema=Reply, approval="pause"
    )
    app = FastAPI()

    def respond(result: Result, customer: str) -> dict[str, Any]:
        if result.status == "paused":
            waiting[result.run] = customer
            return {
                "run": result.run,
                "pending": [{"id": call.id, "tool": call.tool, "input": call.input} for call in result.pending],
            }
        if result.status != "answered":
            raise HTTPException(502, "The desk couldn't answer.")
        return {"run": result.run, "reply": result.output}

    @app.post("/ask")
    async def ask(question: Question, customer: Annotated[str, Depends(signed_in)]) -> dict[str, Any]:
        visit = Visit(customer, orders)
        return respond(await desk.aask(question.text, session=f"desk {customer}", user=customer, deps=visit), customer)

    @app.post("/runs/{run}/decision")
    async def decide(run: str, decision: Decision, x_staff_token: Annotated[str, Header()]) -> dict[str, Any]:
        if x_staff_token != (staff_token or os.environ.get("STAFF_TOKEN")):
            raise HTTPException(403, "Only staff decide.")
        if not (customer := waiting.get(run)):
            raise HTTPException(404, "No such run has paused.")
        try:
            return respond(await desk.aresume(run, decision.approved, deps=Visit(customer, orders)), customer)
        except AgentError as error:
            raise HTTPException(409, str(error)) from None

    app.state.orders = orders
    return app
