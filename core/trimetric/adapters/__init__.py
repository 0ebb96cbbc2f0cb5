"""All that the LangChain and LlamaIndex packages import besides the public names."""

from trimetric.adapters.agents import AgentKeywords
from trimetric.adapters.documents import DocumentKeywords, source_notes
from trimetric.adapters.wrappers import FittedPrompt, ModelLimits, WrapperKeywords, usage
from trimetric.chat import recall
from trimetric.chat.assembly import Assembly
from trimetric.chat.blocks import as_json, read_calls, read_turn, rewritten, with_arguments, with_last_mark
from trimetric.chat.budget import Job, ToolName
from trimetric.chat.messages import ROLES, for_template
from trimetric.chat.turns import OBSERVATION, Call, Role, Turn
from trimetric.compressor import run_messages
from trimetric.engines.interface import CallPiece, Delta
from trimetric.errors import require_extra
from trimetric.pipeline.request import Frame
from trimetric.text.cl100k import encode_default
from trimetric.text.estimate import MESSAGE_TOKENS, estimate_tokens, with_margin

METADATA_KEY = "trimetric"

__all__ = [
    "MESSAGE_TOKENS",
    "METADATA_KEY",
    "OBSERVATION",
    "ROLES",
    "AgentKeywords",
    "Assembly",
    "Call",
    "CallPiece",
    "Delta",
    "DocumentKeywords",
    "FittedPrompt",
    "Frame",
    "Job",
    "ModelLimits",
    "Role",
    "ToolName",
    "Turn",
    "WrapperKeywords",
    "as_json",
    "encode_default",
    "estimate_tokens",
    "for_template",
    "read_calls",
    "read_turn",
    "recall",
    "require_extra",
    "rewritten",
    "run_messages",
    "source_notes",
    "usage",
    "with_arguments",
    "with_last_mark",
    "with_margin",
]
