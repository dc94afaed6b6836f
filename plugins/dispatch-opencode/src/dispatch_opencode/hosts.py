"""The hosts of the provider that a run takes."""

import re
from contextlib import suppress

import msgspec

from dispatch_core.plugin import Host, Unreachable
from dispatch_opencode.account import list_models
from dispatch_opencode.providers import Provider, folder

CATALOGUE_HOSTS = ["models.opencode.ai", "models.dev"]

# For most of these OpenCode's catalogue gives no address, since the provider's own library knows it.
_KNOWN = {
    "anthropic": ["api.anthropic.com"],
    "cerebras": ["api.cerebras.ai"],
    "cohere": ["api.cohere.com"],
    "deepinfra": ["api.deepinfra.com"],
    "github-copilot": ["*.githubcopilot.com"],
    "gitlab": ["gitlab.com", "cloud.gitlab.com"],
    "google": ["generativelanguage.googleapis.com"],
    "groq": ["api.groq.com"],
    "mistral": ["api.mistral.ai"],
    "openai": ["api.openai.com", "chatgpt.com"],
    "opencode": ["opencode.ai"],
    "openrouter": ["openrouter.ai"],
    "perplexity": ["api.perplexity.ai"],
    "togetherai": ["api.together.xyz", "api.together.ai"],
    "venice": ["api.venice.ai"],
    "vercel": ["ai-gateway.vercel.sh"],
    "xai": ["api.x.ai"],
}


class _Listed(msgspec.Struct):
    api: str | None = None


def provider_hosts(host: Host, provider: Provider) -> list[str]:
    options = provider.section["options"]
    if url := provider.url or options.get("endpoint") or provider.section.get("api"):
        return [url]
    if site := (provider.login or {}).get("enterpriseUrl"):
        return [f"*.{site.split('://')[-1].rstrip('/')}"]
    if provider.name == "amazon-bedrock":
        region = options.get("region") or host.env.get("AWS_REGION") or "us-east-1"
        return [f"bedrock-runtime.{region}.amazonaws.com"]
    if provider.name == "azure" and (resource := options.get("resourceName") or host.env.get("AZURE_RESOURCE_NAME")):
        return [f"{resource}.openai.azure.com"]
    urls = _KNOWN.get(provider.name) or _in_catalogue(host, provider)
    return [re.sub(r"\$\{(\w+)\}", lambda name: host.env.get(name[1], ""), url) for url in urls]


def _in_catalogue(host: Host, provider: Provider) -> list[str]:
    """From the copy that the user's own OpenCode keeps. Asking the program takes a second or two."""
    path = folder(host, "cache") / "models.json"
    with suppress(OSError, KeyError, msgspec.DecodeError):
        if url := msgspec.json.decode(path.read_bytes(), type=dict[str, _Listed])[provider.name].api:
            return [url]
    with suppress(Unreachable):
        listing = list_models(host, provider, provider.name, "--verbose")
        return list(dict.fromkeys(re.findall(r'"url": "(http[^"]+)"', listing)))
    return []
