"""Holds what outputs sent to the schemas and libraries that their receivers use.

Usage: formats.py REQUESTS_FILE RECORD_SCHEMA WEBHOOK_SECRET. Prints how many records passed.
"""

# mypy: disable-error-code="import-not-found,import-untyped"
import json
import sys
from pathlib import Path
from typing import Any

from google.protobuf import json_format
from jsonschema import Draft202012Validator
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from standardwebhooks import Webhook


def plain(value: Any) -> Any:
    """An OTLP AnyValue as JSON."""
    match value.WhichOneof("value"):
        case "kvlist_value":
            return {pair.key: plain(pair.value) for pair in value.kvlist_value.values}
        case "array_value":
            return [plain(item) for item in value.array_value.values]
        case None:
            return None
        case field:
            return getattr(value, field)


def records(request: dict[str, Any], secret: str) -> list[Any]:
    if request["path"] == "/v1/logs":
        logs = json_format.Parse(request["body"], ExportLogsServiceRequest())
        return [plain(record.body) for record in logs.resource_logs[0].scope_logs[0].log_records]
    if request["path"] == "/services/collector/event":
        return [json.loads(line)["event"] for line in request["body"].split("\n") if line]
    return [Webhook(secret).verify(request["body"], request["headers"])]


def main(requests: str, own_schema: str, secret: str) -> None:
    ocsf = OcsfJsonSchemaEmbedded(get_ocsf_schema(version="1.3.0"))
    own = json.loads(Path(own_schema).read_bytes())
    sent = [each for request in json.loads(Path(requests).read_bytes()) for each in records(request, secret)]
    for record in sent:
        if "class_uid" in record:
            name = ocsf.lookup_class_name_from_uid(record["class_uid"])
            schema = ocsf.get_class_schema(name, record["metadata"].get("profiles", []))
        else:
            schema = own
        Draft202012Validator(schema).validate(record)
    print(len(sent))


if __name__ == "__main__":
    main(*sys.argv[1:])
