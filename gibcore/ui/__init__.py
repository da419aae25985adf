"""Charts and widgets that pages share."""
