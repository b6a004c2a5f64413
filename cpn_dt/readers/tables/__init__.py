"""Decision tables, from DMN and from spreadsheets."""
