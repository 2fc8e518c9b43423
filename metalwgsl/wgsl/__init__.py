"""Text in, facts out: the WGSL front end. Nothing here touches a device."""
