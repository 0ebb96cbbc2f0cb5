"""The providers' real LangChain classes. Each builds its request, which is caught instead of sent."""

import pytest

SECRET = "my-own-test-secret"


class NotSent(BaseException):
    """It carries the request, and passes every client's retries."""


def catch(*_, **request):
    raise NotSent(request)


def openai(monkeypatch, **settings):
    kind = pytest.importorskip("langchain_openai").ChatOpenAI
    monkeypatch.setattr("openai.OpenAI.post", lambda *_, body, **__: catch(**body))
    return kind(model="gpt-5.4-mini", api_key=SECRET, **settings)


def openai_responses(monkeypatch, **settings):
    return openai(monkeypatch, use_responses_api=True, **settings)


def anthropic(monkeypatch, **settings):
    kind = pytest.importorskip("langchain_anthropic").ChatAnthropic
    monkeypatch.setattr("anthropic.Anthropic.post", lambda *_, body, **__: catch(**body))
    return kind(model="claude-sonnet-4-6", api_key=SECRET, **settings)


def gemini(monkeypatch, **settings):
    kind = pytest.importorskip("langchain_google_genai").ChatGoogleGenerativeAI
    for method in ("generate_content", "generate_content_stream"):
        monkeypatch.setattr(
            f"google.genai.models.Models.{method}", lambda _, config, **rest: catch(**config.model_dump(), **rest)
        )
    return kind(model="gemini-3.5-flash", google_api_key=SECRET, **settings)


def bedrock(_, **settings):
    class Client:
        def converse(self, inferenceConfig, **request):  # noqa: N803
            catch(**inferenceConfig, **request)

        converse_stream = converse

    kind = pytest.importorskip("langchain_aws").ChatBedrockConverse
    clients = {"client": Client(), "bedrock_client": Client()}
    return kind(model="anthropic.claude-sonnet-4-6", region_name="us-east-1", **clients, **settings)


def request_of(call, *arguments, **keywords):
    with pytest.raises(NotSent) as caught:
        call(*arguments, **keywords)
    return caught.value.args[0]
