"""Kills, outages and stalls lose nothing and repeat nothing."""

import signal
import sqlite3
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.support.fake_ollama import Say
from tests.support.night import DONE, FIX, command
from tests.support.waiting import wait_until

APPEND = command("echo once >> notes.txt")
HANG = Say(hang=True)


def start_until_asked(night, times, *arguments):
    worker = night.start(*(arguments or ("run", night.file)))
    wait_until(lambda: len(night.ollama.requests) >= times)
    return worker


@pytest.mark.parametrize(("number", "code"), [(signal.SIGKILL, -9), (signal.SIGTERM, 143), (signal.SIGINT, 130)])
def test_a_stopped_task_goes_on_from_its_last_step(night, number, code):
    worker = start_until_asked(night.plan(replies=[APPEND, HANG, FIX, DONE]), 2)
    worker.send_signal(number)
    assert worker.wait(30) == code
    night("resume")
    assert night.states() == {"fix": "verified"}
    assert night("diff", "fix").count("+once") == 1
    assert night.ollama.requests[2] == night.ollama.requests[1]
    assert len(night.ollama.requests) == 4


def test_a_command_that_was_cut_off_is_redone_from_its_checkpoint(night):
    slow = command("echo once >> notes.txt; sleep 2")
    worker = start_until_asked(night.plan(replies=[slow, FIX]), 1)
    wait_until(
        lambda: any("once" in file.read_text() for file in night.home.glob("shadows/*/copies/*/files/notes.txt"))
    )
    worker.kill()
    night("resume")
    assert night("diff", "fix").count("+once") == 1


def test_a_network_command_that_was_cut_off_parks_again(night):
    hits, release = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            hits.append(self.path)
            release.wait(60)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        fetch = f"curl --noproxy 127.0.0.1 http://127.0.0.1:{server.server_port}/deploy"
        worker = night.plan(replies=[command(fetch)], allow=["curl *"]).start("run", night.file)
        wait_until(lambda: hits)
        worker.kill()
        release.set()
        night("resume")
    assert "may have run" in night.json("approvals")[0]["why"]
    assert hits == ["/deploy"]


def test_a_network_command_runs_once_for_each_approval(night):
    night.plan(replies=[command("pip download --help")] * 2).run(code=3)
    night("approve", "a1")
    night("resume")
    assert [approval["id"] for approval in night.json("approvals")] == ["a2"]


def test_three_crashes_on_one_step_fail_the_task(night):
    night.plan(replies=lambda _: HANG)("enqueue", night.file)
    for times in (1, 2, 3):
        start_until_asked(night, times, "work").kill()
    night("work", "--drain")
    assert "crashed 3 times" in night.show()["reason"]


def test_a_frozen_worker_keeps_its_task_and_once_cancelled_cannot_write(night):
    worker = start_until_asked(night.plan(replies=[Say(FIX, delay=0.2)]), 1)
    wait_until(lambda: night.ollama.requests)
    freeze_outside_a_transaction(night, worker)
    other = night.start("work")
    night("cancel", "fix")
    night("retry", "fix")
    wait_until(lambda: night.states() == {"fix": "failed"})
    worker.send_signal(signal.SIGCONT)
    worker.wait(30)
    other.terminate()
    assert night.states() == {"fix": "failed"}
    assert "recovered" not in night("logs", "fix")
    assert "edit_file calc.py" not in night("logs", "fix", "--brief")


def freeze_outside_a_transaction(night, worker):
    with sqlite3.connect(night.home / "runner.db", timeout=30) as holder:
        holder.execute("BEGIN IMMEDIATE")
        worker.send_signal(signal.SIGSTOP)


def test_a_lock_file_that_names_a_live_process_is_not_a_live_worker(night):
    night.plan(replies=[FIX])("enqueue", night.file)
    (night.home / "workers").mkdir(exist_ok=True)
    (night.home / "workers/1-reboot.lock").touch()
    with sqlite3.connect(night.home / "runner.db") as database:
        database.executescript("UPDATE runner_task SET state = 'running', owner = '1-reboot'; DELETE FROM task")
    night.run()
    assert night.states() == {"fix": "verified"}


def test_several_workers_claim_each_task_once(night):
    tasks = [{"name": f"t{number}", "goal": f"Goal {number}."} for number in range(12)]
    night.plan(*tasks, replies={task["goal"]: [FIX] for task in tasks})("enqueue", night.file)
    workers = [night.start("work", "--drain", "--workers", 2) for _ in range(2)]
    assert [worker.wait(100) for worker in workers] == [0, 0]
    assert set(night.states().values()) == {"verified"}
    assert len(night.ollama.requests) == 2 * len(tasks)


def test_priority_goes_first(night):
    tasks = [
        {"name": name, "goal": f"Goal {name}", "priority": rank} for name, rank in [("low", -1), ("mid", 0), ("top", 5)]
    ]
    night.plan(*tasks, mode="read-only").run()
    assert [prompt.split("Goal ")[1][:3] for prompt in night.prompts] == ["top", "mid", "low"]


def test_run_follows_a_live_worker(night):
    night.plan({"name": "first", "goal": "First"}, replies={"First": [], "Second": [Say(FIX, delay=0.3)]})(
        "enqueue", night.file
    )
    start_until_asked(night, 1, "work")
    assert "Following" in night.plan({"name": "second", "goal": "Second"}).run()


def test_an_outage_pauses_the_queue_and_costs_nothing(night):
    night.plan(replies=[APPEND, HANG, *[Say("cut", drop=True)] * 2, FIX], limits={"model_retries": 0})
    worker = start_until_asked(night, 2)
    night.ollama.down()
    wait_until(lambda: "paused" in night("logs", "fix"))
    night.ollama.up()
    assert worker.wait(60) == 0
    assert len(night.show()["attempts"]) == 1


def test_a_missing_model_is_named_before_any_work(night):
    assert "absent:1b" in night.plan(model=["qwen2.5-coder:7b", "absent:1b"]).run(code=2)
    assert (night.states(), night.ollama.requests) == ({"fix": "queued"}, [])


def test_cancel_ends_the_model_call(night):
    worker = start_until_asked(night.plan(replies=[Say("on and ", endless=True)]), 1)
    night("cancel", "fix")
    assert worker.wait(30) == 1
    wait_until(lambda: night.ollama.abandoned)
    assert night.states() == {"fix": "cancelled"}


def test_cancel_ends_a_command_and_its_children(night):
    worker = start_until_asked(night.plan(replies=[command("sleep 31415 & sleep 31415")]), 1)
    wait_until(sleepers)
    night("cancel", "fix")
    assert worker.wait(30) == 1
    assert not sleepers()


def sleepers():
    return [line for line in command_lines() if line == b"sleep\x0031415\x00"]


def command_lines():
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            yield file.read_bytes()


def test_sleep_is_inhibited_only_while_there_is_work(night):
    inhibitor, held = night.folder / "bin/systemd-inhibit", night.folder / "held"
    inhibitor.parent.mkdir()
    inhibitor.write_text(f'#!/bin/sh\necho "$1" > {held}; cat; rm {held}\n')
    inhibitor.chmod(0o755)
    night.env["PATH"] = f"{inhibitor.parent}:{night.env['PATH']}"
    night.plan(replies=[HANG])("enqueue", night.file)
    worker = start_until_asked(night, 1, "work")
    wait_until(lambda: held.exists() and "sleep" in held.read_text())
    night("cancel", "fix")
    wait_until(lambda: not held.exists())
    assert worker.poll() is None
