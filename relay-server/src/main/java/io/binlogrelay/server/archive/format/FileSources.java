package io.binlogrelay.server.archive.format;

import java.io.IOException;
import java.util.List;
import java.util.function.Predicate;

/** The objects of one file, as they were listed. */
public record FileSources(String origin, KeyName name, List<FileKey> records, List<FileKey> parts) {

    /** Waits for the bucket. */
    public static FileSources list(BucketContents contents, String origin, String file) throws IOException {
        KeyName name = KeyName.of(file);
        // Parts first: they are deleted only after the record has been written.
        List<FileKey> parts = contents.listOf(FileKey.Kind.PARTS, origin, name);
        return new FileSources(origin, name, contents.listOf(FileKey.Kind.RECORDS, origin, name), parts);
    }

    public static FileSources among(String origin, KeyName name, List<FileKey> records, List<FileKey> parts) {
        return new FileSources(
                origin,
                name,
                records.stream().filter(key -> key.file().equals(name)).toList(),
                parts.stream().filter(key -> key.file().equals(name)).toList());
    }

    public FileSources without(Predicate<String> rejected) {
        Predicate<FileKey> sound = key -> !rejected.test(key.key());
        return new FileSources(
                origin,
                name,
                records.stream().filter(sound).toList(),
                parts.stream().filter(sound).toList());
    }

    /** How far they hold the file from its start. */
    public long end() {
        long recorded = records.stream().mapToLong(FileKey::end).max().orElse(0);
        List<FileKey> chain = PartChain.from(recorded, parts);
        return chain.isEmpty() ? recorded : chain.get(chain.size() - 1).end();
    }
}
