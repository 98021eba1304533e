package io.binlogrelay.it.wire;

/** Follows a stream's current file name and checksum setting, as a replica does. */
public final class EventDecoder {
    private String file;
    private boolean checksummed;

    /** @param checksummed whether events before the first Format_description have a checksum */
    public EventDecoder(String file, boolean checksummed) {
        this.file = file;
        this.checksummed = checksummed;
    }

    public Event decode(byte[] bytes) {
        if (EventType.of(bytes[4]) == EventType.FORMAT_DESCRIPTION) {
            checksummed = bytes[bytes.length - 5] == 1;
        }
        Event event = new Event(file, bytes, checksummed);
        if (event.is(EventType.ROTATE)) {
            file = event.target().file();
        }
        return event;
    }
}
