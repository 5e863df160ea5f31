"""The login commands that devkit ships. The app's own interpreter runs them; devkit never imports them."""
