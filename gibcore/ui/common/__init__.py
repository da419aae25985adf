"""What several screens share: navigation, the URL's state, charts and widgets."""
