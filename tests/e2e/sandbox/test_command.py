"""`syncer sandbox up|down`, and the promise that no process is left behind."""

import json
import signal
import subprocess

import pytest

from syncer.sandbox.processes import alive
from syncer.sandbox.sandbox import Sandbox
from syncer.sandbox.user import SandboxUser
from tests.support.waiting import eventually


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "my sandbox"
    yield folder
    if sandbox := Sandbox.find(folder):
        sandbox.down()


def processes_of(sandbox):
    return {name: sandbox.processes.find(name) for name in sandbox.processes.running()}


def test_up_leaves_clusters_running_until_down(cli, folder):
    up = cli("sandbox", "up", "--members", 1, "--kubernetes-version", "1.30", "--dir", folder)
    sandbox = Sandbox.find(folder)
    started = processes_of(sandbox)
    assert set(started) == {"etcd", "host-apiserver", "member-1-apiserver"}
    for cluster in sandbox.clusters:
        assert SandboxUser(cluster).request("GET", "/version")["gitVersion"].startswith("v1.30.3")
        assert cluster.kubeconfig.stat().st_mode & 0o077 == 0

    advice = [line for line in up.stdout.splitlines() if line.startswith(("  export", "  kubectl"))]
    subprocess.run(["sh", "-ec", "\n".join(advice[:3])], env={"HOME": cli.folder}, check=True)
    assert SandboxUser(sandbox.clusters[0]).get("ConfigMap", "menu", "shop")["data"] == {"tea": "2"}

    assert "already running" in cli("sandbox", "up", "--dir", folder, expect=2).stderr
    assert all(map(alive, started.values()))

    (folder / "notes.txt").write_text("mine")
    cli("sandbox", "down", "--dir", folder)
    assert not any(map(alive, started.values()))
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
def test_an_interrupted_start_leaves_nothing(cli, folder, number):
    up = cli.spawn("sandbox", "up", "--members", 0, "--dir", folder)
    sandbox = eventually(lambda: Sandbox.find(folder))
    eventually(lambda: sandbox.processes.find("host-apiserver"), timeout=240)
    sandbox.clusters[0].pause()  # So that `up` cannot finish before the signal.
    started = processes_of(sandbox)
    assert set(started) == {"etcd", "host-apiserver", "reaper"}

    up.signal(number)
    assert up.wait(expect=None).returncode != 0
    eventually(lambda: [name for name in started if alive(started[name])], equals=[])
    assert not folder.exists()


def test_down_spares_a_process_that_reuses_a_recorded_pid(cli, folder):
    records = folder / "processes"
    records.mkdir(parents=True)
    (folder / "sandbox.json").write_text(json.dumps({"cluster-syncer sandbox": []}))
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        Sandbox.find(folder).processes.record("etcd", bystander.pid, ["etcd", f"--data={folder}"])
        cli("sandbox", "down", "--dir", folder)
        assert bystander.poll() is None
    assert not folder.exists()


def test_a_folder_with_other_files_is_neither_used_nor_emptied(cli, folder):
    (folder / "etcd").mkdir(parents=True)
    (folder / "sandbox.json").write_text('{"of": "another program"}')
    assert "holds other files" in cli("sandbox", "up", "--dir", folder, expect=2).stderr
    assert "no sandbox" in cli("sandbox", "down", "--dir", folder).stdout
    assert {path.name for path in folder.iterdir()} == {"etcd", "sandbox.json"}


def test_an_unknown_version_is_refused_with_the_choices(cli, folder):
    refusal = cli("sandbox", "up", "--kubernetes-version", "1.3", "--dir", folder, expect=2)
    assert "1.30.3" in refusal.stderr
    assert not folder.exists()


def test_an_unusable_cache_folder_is_named_with_the_fix(cli, folder, tmp_path):
    (cache := tmp_path / "a-file").touch()
    failure = cli("sandbox", "up", "--dir", folder, env={"XDG_CACHE_HOME": cache}, expect=1)
    assert "Set XDG_CACHE_HOME" in failure.stderr
    assert not folder.exists()
