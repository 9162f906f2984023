import json

import pytest
from fastapi.testclient import TestClient

from agent.testing import ScriptedModel, call, run_tool
from examples.support_desk.app import Order, Visit, create_app, order_status

AIKO, STAFF = {"X-Customer": "aiko"}, {"X-Staff-Token": "staff"}


def reply(message, topic):
    return json.dumps({"message": message, "topic": topic})


def test_a_customer_sees_only_their_own_orders():
    orders = {1: Order("aiko", "Delivered.")}
    assert run_tool(order_status, {"order": 1}, deps=Visit("aiko", orders)).observation == "Delivered."
    assert run_tool(order_status, {"order": 1}, deps=Visit("ben", orders)).error


def test_the_policy_is_asked_and_the_answer_is_typed():
    model = ScriptedModel([call("policy", question="Can food go back?"), "No.", reply("It can't.", "refund")])
    answer = TestClient(create_app(model)).post("/ask", json={"text": "Can I return tea?"}, headers=AIKO).json()
    assert answer["reply"] == {"message": "It can't.", "topic": "refund"}
    assert "Food can't be returned" in model.requests[1][0].text


@pytest.mark.parametrize("approve", [True, False])
def test_a_refund_waits_for_staff(approve):
    app = create_app(ScriptedModel([call("refund", order=1042), reply("Decided.", "refund")]), "staff")
    client = TestClient(app)
    paused = client.post("/ask", json={"text": "Refund 1042"}, headers=AIKO).json()
    (pending,) = paused["pending"]
    assert pending["input"] == {"order": 1042}
    assert not app.state.orders[1042].is_refunded
    route, decision = f"/runs/{paused['run']}/decision", {"approved": [pending["id"]] if approve else []}
    assert client.post(route, json=decision, headers={"X-Staff-Token": "guess"}).status_code == 403
    assert client.post(route, json=decision, headers=STAFF).json()["reply"]["message"] == "Decided."
    assert app.state.orders[1042].is_refunded == approve
    assert client.post(route, json=decision, headers=STAFF).status_code == 409
