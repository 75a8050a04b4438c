"""Live services. Each connector knows one service; `service` holds what they share."""
