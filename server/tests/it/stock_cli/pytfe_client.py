"""Drives Lockhouse with pytfe as its own examples do, and prints what it read."""

import json
import sys
import time

from pytfe import TFEClient, TFEConfig
from pytfe.models import (
    CategoryType,
    ConfigurationVersionCreateOptions,
    RunCreateOptions,
    VariableCreateOptions,
    VariableUpdateOptions,
    Workspace,
    WorkspaceCreateOptions,
)

client = TFEClient(TFEConfig.from_env())


def settled(run_id):
    while True:
        run = client.runs.read(run_id)
        if not run.actions.is_cancelable:
            return run
        time.sleep(0.1)


workspace = client.workspaces.create("payments", WorkspaceCreateOptions(name="scripted"))
size = client.variables.create(
    workspace.id, VariableCreateOptions(key="size", value="small", category=CategoryType.TERRAFORM)
)
client.variables.update(workspace.id, size.id, VariableUpdateOptions(value="large"))
client.variables.create(
    workspace.id, VariableCreateOptions(key="TOKEN", value="hush-hush", category=CategoryType.ENV, sensitive=True)
)

upload = client.configuration_versions.create(workspace.id, ConfigurationVersionCreateOptions(auto_queue_runs=False))
client.configuration_versions.upload(upload.upload_url, sys.argv[1])
run = settled(client.runs.create(RunCreateOptions(workspace=Workspace(id=workspace.id))).id)
client.runs.apply(run.id)
run = settled(run.id)
state = client.state_versions.download(client.state_versions.read_current(workspace.id).id)

seen = {
    "workspaces": [found.name for found in client.workspaces.list("payments")],
    "variables": {variable.key: variable.value for variable in client.variables.list(workspace.id)},
    "run": next(client.runs.list(workspace.id)).id,
    "status": run.status.value,
    "additions": client.plans.read(run.plan.id).resource_additions,
    "outputs": {output.name: output.value for output in client.state_version_outputs.read_current(workspace.id)},
    "resources": len(json.loads(state)["resources"]),
}
print(json.dumps(seen))
