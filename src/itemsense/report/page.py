"""A result as one self-contained HTML page."""

from jinja2 import Template

from itemsense.report.record import Record

_PAGE = """<!doctype html><meta charset="utf-8"><title>itemsense {{ record.kind }}</title>
<h1>itemsense {{ record.kind }}</h1>
{% for note in record.notes %}<p>{{ note }}</p>{% endfor %}
{% for part in (record.facts, record.settings, record.versions) %}<dl>
{% for name, value in part.items() %}<dt>{{ name }}<dd>{{ value }}{% endfor %}
</dl>{% endfor %}"""


def render(record: Record) -> str:
    """The page's HTML."""
    return str(Template(_PAGE, autoescape=True).render(record=record))
