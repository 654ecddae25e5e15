"""Answers the engine's requests, which engine/python/replay-server.ts describes."""

import json
import warnings
from typing import Any, BinaryIO

import torch

from ..channel import Channel
from ..precision import applied
from ..recording.memory import unobserved
from .calls import Call, find_op
from .devices import hardware_of, is_poisoned
from .guard import find_harmless_op
from .tensors import Sent, as_recorded, describe, in_float64

Answer = tuple[dict[str, Any], list[bytes]]


def _receive_tensor(entry: dict[str, Any], incoming: BinaryIO) -> Sent:
    data = bytearray(incoming.read(entry.pop("length")))
    return Sent(**{**entry, "dtype": getattr(torch, entry["dtype"])}, data=data)


def _failure(kind: str, error: BaseException) -> Answer:
    message = str(error).strip().partition("\n")[0]
    fields = {"type": type(error).__name__, "message": message, "poisoned": is_poisoned()}
    return {"t": kind, **fields}, []


def _replay(request: dict[str, Any], sent: list[Sent], ran_script: bool) -> Answer:
    op = find_op(request["name"]) if ran_script else find_harmless_op(request)
    if op is None:
        return {"t": "unknown"}, []
    nudge = request["nudge"]
    tensors = as_recorded(sent) if nudge is None else in_float64(sent, nudge)
    call = Call(op, request, tensors)
    try:
        with applied(request["settings"]):
            outputs = call.run()
            # A device reports a kernel's fault only when it is next waited for.
            if request["device"] != "cpu":
                getattr(torch, request["device"]).synchronize()
    except Exception as error:
        return _failure("raised", error)
    described = [
        describe(output, position=position, target=None)
        for position, output in enumerate(outputs)
        if output is not None and position in request["positions"]
    ]
    described += [describe(tensors[id], position=None, target=id) for id in request["targets"]]
    results = [entry for entry, _ in described]
    answer = {"t": "results", "results": results, "mappedTo": call.mapped_to}
    return answer, [data for _, data in described]


def _answer(request: dict[str, Any], sent: list[Sent], ran_script: bool) -> Answer:
    try:
        if request["t"] == "hardware":
            return {"t": "hardware", "name": hardware_of(request["device"])}, []
        with unobserved(), torch.no_grad(), torch._C._DisableAutocast():
            return _replay(request, sent, ran_script)
    except Exception as error:
        return _failure("failed", error)


def serve(channel: Channel, *, ran_script: bool) -> None:
    """Returns when the engine says to leave, or has gone."""
    with channel.reader() as incoming, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        channel.send({"t": "ready"}, [])
        while (line := incoming.readline()) and (request := json.loads(line))["t"] != "leave":
            sent = [_receive_tensor(entry, incoming) for entry in request.get("tensors", [])]
            channel.send(*_answer(request, sent, ran_script))


def serve_afresh(address: str) -> None:
    channel = Channel(address)
    if channel.ask("serving", code=0)["wanted"]:
        serve(channel, ran_script=False)
