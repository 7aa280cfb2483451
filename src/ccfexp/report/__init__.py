"""Statistics, tables, figures and dashboards."""
