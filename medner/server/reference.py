"""The OpenAPI description as a page that needs nothing from outside."""

from html import escape
from typing import Any


def reference_page(openapi: dict[str, Any]) -> str:
    parts = ['<p>The same as a machine-readable file: <a href="openapi.json">openapi.json</a></p>']
    for path, methods in openapi["paths"].items():
        for method, operation in methods.items():
            parts.append(f"<h2>{method.upper()} {escape(path)}</h2><p>{escape(operation.get('description', ''))}</p>")
            if body := operation.get("requestBody"):
                parts.append(f"<p>Body: {_type(body['content']['application/json']['schema'])}</p>")
    for name, schema in openapi["components"]["schemas"].items():
        rows = "".join(
            f"<tr><td>{key}</td><td>{_type(field)}</td><td>"
            f"{'required' if key in schema.get('required', ()) else ''}</td>"
            f"<td>{escape(field.get('description', ''))}</td></tr>"
            for key, field in schema["properties"].items()
        )
        parts.append(f'<h3 id="{name}">{name}</h3><table>{rows}</table>')
    head = (
        '<meta charset="utf-8"><title>medner API</title><link rel="stylesheet" href="static/style.css"><link '
        'rel="icon" href="data:,">'
    )
    return f'<!doctype html><html lang="en"><head>{head}</head><body><h1>medner API</h1>{"".join(parts)}</body></html>'


def _type(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return f'<a href="#{name}">{name}</a>'
    if "anyOf" in schema:
        return " or ".join(map(_type, schema["anyOf"]))
    return f"list of {_type(schema['items'])}" if "items" in schema else str(schema.get("type", "anything"))
