"""All that the LangChain and LlamaIndex packages import besides the public names."""

from trimetric.adapters.agents import AgentKeywords
from trimetric.adapters.documents import DocumentKeywords, source_notes
from trimetric.adapters.wrappers import FittedPrompt, ModelLimits, WrapperKeywords, usage
from trimetric.chat import recall
from trimetric.chat.assembler import Assembly
from trimetric.chat.fitting import Job
from trimetric.chat.messages import ROLES, as_json, for_template, read_calls, read_turn, with_texts
from trimetric.chat.turns import Call, Turn
from trimetric.compressor import run_messages
from trimetric.engines.interface import CallPiece, Delta
from trimetric.errors import require_extra
from trimetric.pipeline.request import Frame
from trimetric.text.cl100k import encode_default
from trimetric.text.estimate import estimate_tokens, with_margin

METADATA_KEY = "trimetric"

__all__ = [
    "METADATA_KEY",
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
    "run_messages",
    "source_notes",
    "usage",
    "with_margin",
    "with_texts",
]
