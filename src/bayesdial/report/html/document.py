"""The former home of `notebook_html`."""

from bayesdial.report.any_model.document import notebook_html

__all__ = ["notebook_html"]
