"""What all pages share: formats, components, filters, tables, live updates and exports."""
