"""Asking a model. Each provider's own client retries passing faults with backoff and jitter, and no others."""

import os
import time
from dataclasses import dataclass, replace
from typing import Any

from canovix_assets.errors import ConfigError, Unavailable
from canovix_assets.findings.llm.settings import Login, ModelSettings

#: SCAYLE's tokens, kept for the life of the process so that each dataset does not log in again.
_tokens: dict[Login, str] = {}


class _Unauthorised(Unavailable):
    """The provider answered 401: the key is wrong, or the token has expired."""


class _PassingFault(Unavailable):
    """The login failed in a way that says nothing of the password."""


@dataclass
class Cooldown:
    #: After a failure, the time before which the provider is left alone, in seconds since 1970.
    until: float = 0


def ask(settings: ModelSettings, cooldown: Cooldown, instructions: str, question: str) -> str:
    """The model's answer. A failure starts the cooldown."""
    if (wait := cooldown.until - time.time()) > 0:
        raise Unavailable(f"The provider failed a moment ago, and is not asked again for {wait:.0f} s.")
    try:
        if settings.provider == "bedrock":
            return _ask_bedrock(settings, instructions, question)
        if settings.login:
            return _ask_scayle(settings, settings.login, instructions, question)
        return _ask_openai(settings, instructions, question)
    except ImportError as fault:
        raise ConfigError(f"{fault.name} is not installed; `pip install 'canovix[llm]'` adds it.") from None
    except Unavailable:
        cooldown.until = time.time() + settings.cooldown
        raise


def _ask_scayle(settings: ModelSettings, login: Login, instructions: str, question: str) -> str:
    """Ask with the account's token, and log in again once if it is refused."""
    if login not in _tokens:
        _tokens[login] = _log_in(settings, login)
    try:
        return _ask_openai(replace(settings, api_key=_tokens[login]), instructions, question)
    except _Unauthorised:
        del _tokens[login]
    _tokens[login] = _log_in(settings, login)
    return _ask_openai(replace(settings, api_key=_tokens[login]), instructions, question)


def _log_in(settings: ModelSettings, login: Login) -> str:
    """A new token. A refused password is never sent again, since that could lock the account."""
    import tenacity

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(_PassingFault),
        wait=tenacity.wait_random_exponential(multiplier=0.25, max=8),
        stop=tenacity.stop_after_attempt(settings.max_attempts),
        reraise=True,
    )
    return retrying(_request_token, settings, login)


def _request_token(settings: ModelSettings, login: Login) -> str:
    import httpx

    try:
        answer = httpx.post(
            f"{login.base_url}/v1/auths/ldap",
            json={"user": login.user, "password": login.password},
            timeout=httpx.Timeout(settings.timeout, connect=settings.connect_timeout),
        )
    except (httpx.HTTPError, httpx.InvalidURL, OSError) as fault:
        raise _PassingFault(
            f"SCAYLE's login did not answer: {fault}. Check SCAYLE_BASE_URL, and that SSL_CERT_FILE holds its "
            "certificate."
        ) from None
    status = answer.status_code
    if status in (408, 425, 429) or answer.is_server_error:
        raise _PassingFault(f"SCAYLE's login answered HTTP {status}.")
    if status in (400, 401, 403):
        raise Unavailable(f"SCAYLE refused the credentials (HTTP {status}). Check SCAYLE_USERNAME and SCAYLE_PASSWORD.")
    try:
        token = answer.json()["token"]
    except (LookupError, TypeError, ValueError):
        token = None
    if not (token and isinstance(token, str)):
        raise Unavailable(f"SCAYLE's login answered HTTP {status} with no token. Check SCAYLE_BASE_URL.")
    return token


def _ask_openai(settings: ModelSettings, instructions: str, question: str) -> str:
    import openai

    timeout = openai.Timeout(settings.timeout, connect=settings.connect_timeout)
    # A local server needs no key, but without one the client would send OPENAI_API_KEY to it.
    key, retries = settings.api_key or "none", settings.max_attempts - 1
    # It would also send whatever else the environment holds for OpenAI's own service.
    ambient = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    withheld = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *ambient], openai.omit)
    headers: dict[str, Any] = {**withheld, "Authorization": f"Bearer {key}"}
    try:
        with openai.OpenAI(
            base_url=settings.url, api_key=key, timeout=timeout, max_retries=retries, default_headers=headers
        ) as client:
            answer = client.chat.completions.create(
                model=settings.model,
                messages=[{"role": "system", "content": instructions}, {"role": "user", "content": question}],
            )
        return answer.choices[0].message.content or ""
    except openai.APIStatusError as fault:
        raise _refusal(fault.status_code) from None
    except openai.APIConnectionError as fault:
        raise Unavailable(f"The provider did not answer: {fault} Check DATA_QUALITY_LLM_URL.") from None
    except (AttributeError, LookupError, TypeError, ValueError):
        raise Unavailable("The provider's answer is not a chat completion. Check DATA_QUALITY_LLM_URL.") from None


def _ask_bedrock(settings: ModelSettings, instructions: str, question: str) -> str:
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    retries = {"mode": "standard", "total_max_attempts": settings.max_attempts}
    config = Config(connect_timeout=settings.connect_timeout, read_timeout=settings.timeout, retries=retries)
    try:
        # Unlike AWS's other tools, boto3 reads only AWS_DEFAULT_REGION.
        session = boto3.Session(region_name=os.environ.get("AWS_REGION") or None)
        client = session.client("bedrock-runtime", endpoint_url=settings.url, config=config)
        answer = client.converse(
            modelId=settings.model,
            system=[{"text": instructions}],
            messages=[{"role": "user", "content": [{"text": question}]}],
        )
        return "".join(block.get("text", "") for block in answer["output"]["message"]["content"])
    except ClientError as fault:
        raise _refusal(fault.response["ResponseMetadata"]["HTTPStatusCode"]) from None
    except (BotoCoreError, ValueError) as fault:
        raise Unavailable(f"Bedrock could not be asked: {fault}") from None
    except KeyError:
        raise Unavailable("The provider's answer is not a Bedrock conversation. Check DATA_QUALITY_LLM_URL.") from None


def _refusal(status: int) -> Unavailable:
    """The answer's body is left out, because some providers repeat the key in it."""
    if status in (401, 403):
        error = _Unauthorised if status == 401 else Unavailable
        return error(f"The provider refused the credentials (HTTP {status}).")
    advice = " Check DATA_QUALITY_LLM_MODEL and DATA_QUALITY_LLM_URL." if status in (400, 404) else ""
    return Unavailable(f"The provider answered HTTP {status}.{advice}")
