"""Claude through a cloud: its variables, its hosts, and a credential that is found outside the sandbox."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from dispatch_core.plugin import AccessToken, DispatchError, Host, Unreachable

_ON_AWS = ("BEDROCK", "MANTLE", "ANTHROPIC_AWS")
_AWS_SETTINGS = ("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL", "AWS_USE_")
_AWS_KEYS = {
    "AWS_ACCESS_KEY_ID": "AccessKeyId",
    "AWS_SECRET_ACCESS_KEY": "SecretAccessKey",
    "AWS_SESSION_TOKEN": "SessionToken",
}
_VERTEX_SETTINGS = ("CLOUD_ML_REGION", "VERTEX_REGION_", "GCLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT")
_AZURE_KEYS = ("AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET")


class Cloud(Struct, kw_only=True):
    env: dict[str, str] = {}
    credentials: dict[str, str] = {}
    hosts: list[str] = []
    token: AccessToken | None = None


def chosen_cloud(variables: Mapping[str, str]) -> str | None:
    """The word after CLAUDE_CODE_USE_ in the switch that is on."""
    return next((name for name in (*_ON_AWS, "VERTEX", "FOUNDRY") if _is_on(variables, f"USE_{name}")), None)


def find_cloud(host: Host, variables: Mapping[str, str], name: str) -> Cloud:
    has_key = variables.get(f"ANTHROPIC_{name.removeprefix('ANTHROPIC_')}_API_KEY")
    needs_login = not (has_key or _is_on(variables, f"SKIP_{name}_AUTH"))
    if name in _ON_AWS:
        return _aws(host, variables, needs_login)
    if name == "VERTEX":
        return _vertex(host, variables, needs_login)
    resource = variables.get("ANTHROPIC_FOUNDRY_RESOURCE")
    keys = _starting(variables, _AZURE_KEYS) if needs_login else {}
    hosts = [f"{resource}.services.ai.azure.com"] if resource else []
    return Cloud(credentials=keys, hosts=[*hosts, "login.microsoftonline.com"] if keys else hosts)


def _aws(host: Host, variables: Mapping[str, str], needs_login: bool) -> Cloud:
    env, profile = _starting(variables, _AWS_SETTINGS), _aws_profile(host, variables)
    region = env.get("AWS_REGION") or env.get("AWS_DEFAULT_REGION") or profile.get("region") or "us-east-1"
    env["AWS_REGION"] = region
    hosts = [value for name, value in env.items() if name.startswith("AWS_ENDPOINT_URL")]
    for each in dict.fromkeys([region, variables.get("ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION") or region]):
        services = ("bedrock", "bedrock-runtime", "bedrock-fips", "bedrock-runtime-fips")
        hosts += [f"{service}.{each}.amazonaws.com" for service in services]
        hosts += [f"{service}.{each}.api.aws" for service in ("bedrock-mantle", "aws-external-anthropic")]
    return Cloud(env=env, hosts=hosts, credentials=_aws_keys(host, variables, profile) if needs_login else {})


def _aws_profile(host: Host, variables: Mapping[str, str]) -> dict[str, str]:
    """The keys of the chosen profile, from both of the files that can hold them."""
    from configparser import Error, RawConfigParser

    name, folder = variables.get("AWS_PROFILE") or "default", host.home / ".aws"
    paths = [
        variables.get("AWS_CONFIG_FILE") or folder / "config",
        variables.get("AWS_SHARED_CREDENTIALS_FILE") or folder / "credentials",
    ]
    files = RawConfigParser(strict=False)
    try:
        files.read([Path(path).expanduser() for path in paths], encoding="utf-8-sig")
    except (Error, UnicodeError):
        raise DispatchError(f"{paths[0]} or {paths[1]} cannot be read as AWS settings. Correct it.") from None
    sections = [section for section in (f"profile {name}", name) if files.has_section(section)]
    return {key: value for section in sections for key, value in files.items(section)}


def _aws_keys(host: Host, variables: Mapping[str, str], profile: dict[str, str]) -> dict[str, str]:
    if bearer := _starting(variables, ("AWS_BEARER_TOKEN_BEDROCK",)):
        return bearer
    if variables.get("AWS_ACCESS_KEY_ID") and not variables.get("AWS_PROFILE"):
        return _starting(variables, tuple(_AWS_KEYS))
    if "aws_access_key_id" in profile and "role_arn" not in profile:
        return {name: profile[name.lower()] for name in _AWS_KEYS if name.lower() in profile}
    # Single sign-on, a role or the machine's own identity, each of which AWS's CLI turns into keys that expire.
    with suppress(Unreachable, ValueError):
        reply = host.run(["aws", "configure", "export-credentials"], env=_starting(variables, ("AWS_",)))
        exported = json.loads(reply.stdout)
        return {name: exported[key] for name, key in _AWS_KEYS.items() if key in exported}
    raise DispatchError(
        "Claude Code is set to use AWS, but `aws configure export-credentials` gave no keys. "
        "Run `aws sso login`, or set AWS_BEARER_TOKEN_BEDROCK."
    )


def _vertex(host: Host, variables: Mapping[str, str], needs_login: bool) -> Cloud:
    cloud = Cloud(env=_starting(variables, _VERTEX_SETTINGS))
    regions = [value for name, value in cloud.env.items() if name.startswith("VERTEX_REGION_")]
    for region in (cloud.env.get("CLOUD_ML_REGION", "us-east5"), *regions):
        if region == "global":
            cloud.hosts.append("aiplatform.googleapis.com")
        elif "-" in region:
            cloud.hosts.append(f"{region}-aiplatform.googleapis.com")
        else:
            cloud.hosts.append(f"aiplatform.{region}.rep.googleapis.com")
    if needs_login:
        token = _google_token(host, variables)
        headers = [variables.get("ANTHROPIC_CUSTOM_HEADERS", ""), f"Authorization: Bearer {token}"]
        cloud.env["CLAUDE_CODE_SKIP_VERTEX_AUTH"] = "1"
        cloud.credentials = {"ANTHROPIC_CUSTOM_HEADERS": "\n".join(filter(None, headers))}
        # Each launch asks gcloud afresh, so there is nothing more to do for a refresh.
        cloud.token = AccessToken(value=token, folder=host.home, refresh=lambda: None)
    return cloud


def _google_token(host: Host, variables: Mapping[str, str]) -> str:
    argv = ["gcloud", "auth", "application-default", "print-access-token"]
    with suppress(Unreachable):
        reply = host.run(argv, env=_starting(variables, ("GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_")))
        if reply.exit_code == 0 and reply.stdout.strip():
            return reply.stdout.strip()
    raise DispatchError(
        "Claude Code is set to use Vertex AI, but gcloud gave no token. "
        "Install it, and run `gcloud auth application-default login`."
    )


def _is_on(variables: Mapping[str, str], switch: str) -> bool:
    return variables.get(f"CLAUDE_CODE_{switch}", "").strip().lower() in ("1", "true", "yes", "on")


def _starting(variables: Mapping[str, str], prefixes: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if value and name.startswith(prefixes)}
