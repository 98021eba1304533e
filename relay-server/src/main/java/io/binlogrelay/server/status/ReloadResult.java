package io.binlogrelay.server.status;

import java.util.ArrayList;
import java.util.List;

/**
 * How a reload ended. It holds the names of keys, and never a secret.
 *
 * @param changed the keys that took a new value
 * @param awaitingRestart the keys whose value in the file differs from the running one, also since an earlier reload
 * @param notes what else the admin should know; or, if nothing was applied, each cause
 */
public record ReloadResult(
        Outcome outcome, String file, List<String> changed, List<String> awaitingRestart, List<String> notes) {

    public enum Outcome {
        APPLIED,
        /** The file has a mistake, or cannot be read. */
        BAD_FILE,
        /** The file is sound, but something that it names does not work. */
        REFUSED
    }

    /** One for each key and note: its kind, and its text. */
    public List<List<String>> rows() {
        List<List<String>> rows = new ArrayList<>();
        changed.forEach(key -> rows.add(List.of("applied", key)));
        awaitingRestart.forEach(key -> rows.add(List.of("needs a restart", key)));
        notes.forEach(note -> rows.add(List.of("note", note)));
        return rows;
    }
}
