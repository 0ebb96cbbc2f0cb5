"""`max_tokens` by a model's own chat template."""

import json

from transformers import AutoTokenizer

from chats import agent_run, tool_use, user
from engine_checks import MODEL
from trimetric import Compressor

TEMPLATE = (
    "{{ tools | tojson }}{% for message in messages %}<|im_start|>{{ message.role }} says:\n{{ message.content }}"
    "{% for call in message.tool_calls or [] %}<tool_call>{{ call.function.arguments.order }}</tool_call>{% endfor %}"
    "<|im_end|>\n{% endfor %}"
)


def test_the_rendered_request_with_its_calls_and_schemas_is_what_counts(tmp_path):
    tokenizer, tools = AutoTokenizer.from_pretrained(MODEL), [{"type": "function", "function": {"name": "lookup"}}]
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(tmp_path)
    compressor = Compressor(max_tokens=600, tokenizer=tmp_path, profile="lexical")
    result = compressor.compress_messages(
        [*agent_run(6), user("And B-4199?"), *tool_use(99, "Paid.", order="B-4199")], tools=tools
    )
    messages = json.loads(json.dumps(result.messages))
    for message in messages:
        message["content"] = message["content"] or ""
        for call in message.get("tool_calls", ()):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    rendered = tokenizer.apply_chat_template(messages, tools, tokenize=False)
    assert "<tool_call>B-4199" in rendered
    assert 300 < len(tokenizer.encode(rendered, add_special_tokens=False)) == result.report.tokens_out <= 600
