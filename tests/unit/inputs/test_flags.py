"""The command that a held copy's reason gives must reach what the run reaches."""

import shlex

from syncer.cli import prune
from syncer.inputs.flags import command_line
from syncer.inputs.options import Options


def test_prune_takes_the_switches_that_the_run_had():
    def parsed(**switches):
        words = shlex.split(command_line("prune", Options(**switches)))[2:]
        given = prune.command.make_context("prune", words).params
        return given["all_namespaces"], given["allow_unsafe_kubeconfig"]

    assert parsed(all_namespaces=True) == (True, False)
    assert parsed(allow_unsafe_kubeconfig=True) == (False, True)
