"""Host data against WGSL types. Nothing here touches a device."""
