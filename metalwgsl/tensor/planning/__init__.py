"""Shapes and limits in, plans out. Nothing here touches a device."""
