#!/usr/bin/env python3
"""Runs the example, whose path is the argument, on conversations whose rows it can work out."""

import json
import os
import subprocess
import sys
import tempfile

LENGTH = 96
Messages = list[dict[str, str | None]]


def conversation(number: int) -> Messages:
    messages: Messages = [{"role": "system", "content": "Be brief"}] if number % 2 else []
    for turn in range(1 + number % 4):
        messages.append({"role": "user", "content": f"What is {number} and {turn}?"})
        if number % 5 == turn:
            messages.append({"role": "assistant", "content": None})
        messages.append({"role": "assistant", "content": f"{number}+{turn}={number + turn}"})
    return messages


def row_of(messages: Messages) -> str:
    row = ""
    for message in messages:
        said = f"{message['content'] or ''}$"
        row += "." * len(f"{message['role']}: ")
        row += said if message["role"] == "assistant" else "." * len(said)
    return row[-LENGTH:].ljust(LENGTH, "_")


def main() -> None:
    chats = [conversation(number) for number in range(50)]
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        for number, messages in enumerate(chats):
            print(json.dumps({"id": number, "messages": messages}), file=file, flush=True)
        program = os.path.abspath(sys.argv[1])
        lines = subprocess.check_output([program, file.name], text=True).splitlines()
    second_start, validation_start = lines.index("epoch 1"), lines.index("validation")
    first, second = lines[1:second_start], lines[second_start + 1 : validation_start]
    validation = lines[validation_start + 1 :]
    assert sorted(first + validation) == sorted(map(row_of, chats)), lines
    assert first != second
    assert sorted(first) == sorted(second)
    assert 3 <= len(validation) <= 20, validation


if __name__ == "__main__":
    main()
