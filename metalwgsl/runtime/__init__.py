"""What all backends share: the device, memory, resources, pipelines and the command queue."""
