"""What a plugin is: its interfaces and traits, and how it is declared, found, built and called."""
