package io.binlogrelay.server.archive.format;

import org.jspecify.annotations.Nullable;

/**
 * Files of one generation that follow each other, with one base name and rising numbers.
 *
 * @param lastFile null while the run goes on
 * @param lastSize where the relay's copy of that file ends; 0 if that is not known
 */
public record FileRun(String firstFile, @Nullable String lastFile, long lastSize) {

    public KeyName first() {
        return KeyName.of(firstFile);
    }

    public long lastNumber() {
        return lastFile == null ? Long.MAX_VALUE : KeyName.of(lastFile).number();
    }

    public boolean includes(KeyName file) {
        KeyName first = first();
        return first.base().equals(file.base()) && file.number() >= first.number() && file.number() <= lastNumber();
    }
}
