"""Steers Schemathesis to the demo's own objects, and keeps it from naming any other machine."""

import functools
import os
import zlib

import requests
import schemathesis

API = os.environ["LOCKHOUSE_URL"] + "/api/v1/"
HEADERS = {"Authorization": "Bearer " + os.environ["LOCKHOUSE_TOKEN"]}

# The list that each parameter's values come from, and the field that has them.
LISTS = {
    "service": ("services", "id"),
    "workspace": ("workspaces", "name"),
    "environment": ("environments", "name"),
    "name": ("users", "name"),
    "pool": ("pools", "name"),
    "set": ("variable-sets", "name"),
    "mesh": ("meshes", "name"),
    "contract": ("contracts", "name"),
    "proposal": ("proposals", "id"),
    "repository": ("repositories", "id"),
    "id": ("access/requests", "id"),
}
WORDS = {
    "number": [1],
    "kind": ["terraform", "env"],
    "period": ["1h"],
    "by": ["1h"],
    "ttl": ["1h"],
    "level": ["warn"],
    "to": ["1.11.5"],
    "dir": ["."],
    "key": ["key"],
    "module": ["bucket"],
    "system": ["demo"],
    "address": ["payments/other/demo", "terraform_data.found"],
    "policy": ["package main\ndeny contains 1 if false"],
    "report": ["access", "comment"],
    "fabric": ["site"],
    "member": ["network"],
    "roles": ["read-state"],
}

schemathesis.serializer.alias("application/zip", "application/octet-stream")


def call(method, path, body=None):
    reply = requests.request(method, API + path, json=body, headers=HEADERS, timeout=60)
    assert reply.ok, reply.text
    return reply.json()


@functools.cache
def known():
    """Makes what the demo has none of, and returns the values to offer by the name of a parameter or field."""
    workspaces = [it for it in call("GET", "workspaces") if it["repo"]]
    first = next(it for it in workspaces if it["dir"] == "network")
    fabric = f"[[members]]\nname = 'network'\nservice = 'payments'\nrepo = '{first['repo']}'\ndir = 'network'"
    fabric = "environment = 'test'\n" + fabric
    call("POST", "fabrics", {"name": "site", "toml": fabric})
    call("POST", f"workspaces/{first['name']}/drift/fix", {})
    values = {name: [it[field] for it in call("GET", path)] for name, (path, field) in LISTS.items()}
    values["workspaces"] = values["workspace"]
    values["run"] = [run["id"] for name in values["workspace"] for run in call("GET", f"workspaces/{name}/runs")]
    values["repo"] = [it["repo"] for it in workspaces] + [API + "no-repository"]
    rule = "[[rules]]\nname = 'made'\npattern = 'a'\nmessage = 'b'"
    values["toml"] = [fabric, rule, "id = 'made'\nowners = ['group:a']"]
    values["own token"] = [it["id"] for it in call("GET", "tokens")]
    return values | WORDS


def choose(name, seed, otherwise):
    values = known().get(name) or [otherwise]
    return values[zlib.crc32(repr((name, seed)).encode()) % len(values)]


def name_of_workspace(its_id):
    return next((it["name"] for it in call("GET", "workspaces") if it["id"] == its_id), its_id)


def is_steered(*seed):
    """Three in four are, so that most requests get far and still have something odd in them."""
    return zlib.crc32(repr(seed).encode()) % 4 != 0


def steer(name, value, seed, is_negative):
    if isinstance(value, dict):
        return {key: steer(key, item, seed, is_negative) for key, item in value.items()}
    if isinstance(value, list):
        return [steer(name, item, seed, is_negative) for item in value]
    if not isinstance(value, str):
        return value
    if name == "repo":
        return choose(name, seed, value)
    if is_negative or not is_steered(name, seed):
        return value
    return f"made{zlib.crc32(seed.encode())}" if name == "name" else choose(name, seed, value)


@schemathesis.hook
def before_call(_context, case, _options):
    negative = {place.value for place, part in case.meta.components.items() if part.mode.is_negative}
    seed = repr((case.path_parameters, case.query, case.body))
    for name, value in case.path_parameters.items():
        # Schemathesis guesses that the id of a new workspace belongs here.
        if name == "workspace" and str(value).startswith("ws-"):
            value = name_of_workspace(value)
        # Deleting the samples would leave nothing for the other operations.
        if "path" not in negative and case.method != "DELETE" and is_steered(seed):
            value = choose(name, seed, value)
        locks_out = value in known()["own token"] or (name == "name" and str(value).lower() == "admin")
        case.path_parameters[name] = "developer" if locks_out else value
    if isinstance(case.body, (dict, list)):
        case.body = steer("", case.body, seed, "body" in negative)
