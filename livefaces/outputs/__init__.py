"""Where results and events go besides a screen: files, MQTT and webhooks."""
