"""Which routes the `"gpu"` profile's figures choose. Only the plan is made, so no GPU is needed."""

from collections import Counter

from benchmarks.datasets import data_parser, load_sets
from benchmarks.tables import print_table
from trimetric import Compressor, get_engine
from trimetric.cache import SHARED
from trimetric.pipeline.request import make_request
from trimetric.pipeline.router.measured import MeasuredRequest
from trimetric.pipeline.router.plan import make_plan


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="for its tokenizer and window")
    arguments = parser.parse_args()
    settings = Compressor(profile="gpu", engine=get_engine(arguments.model)).freeze()
    table = {route: {} for route in ("raw", "neural", "lexical")}
    for name, rows in load_sets(arguments.data).items():
        sources = (
            MeasuredRequest(make_request(row.documents, row.question), settings.active_tokenizer, SHARED)
            for row in rows
        )
        routes = Counter(make_plan(settings, source).route for source in sources)
        for route, column in table.items():
            column[name] = routes[route]
    print_table(table, "rows", mean=False, digits=0)


if __name__ == "__main__":
    main()
