package io.binlogrelay.storage.segment;

import io.binlogrelay.storage.disk.Disk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;

/** One source's run of files. Thread-safe; only the writer changes it. */
public final class Generation {
    public static final String MANIFEST = "source.properties";
    public static final String VARIABLES = "source.variables";

    private final int number;
    private final Path folder;
    private volatile Manifest manifest;
    private volatile Map<String, String> variables;

    public Generation(Path dataDir, int number, Manifest manifest, Map<String, String> variables) {
        this.number = number;
        this.folder = folder(dataDir, number);
        this.manifest = manifest;
        this.variables = Map.copyOf(variables);
    }

    public int number() {
        return number;
    }

    public Manifest manifest() {
        return manifest;
    }

    /** The source's global variables when last read, by lower-case name. The same map until they change. */
    public Map<String, String> variables() {
        return variables;
    }

    /** The name under which clients see one of the source's files. */
    public String servedName(String file) {
        return number == 1 ? file : qualifiedName(file);
    }

    /** A name that can mean no other generation's file. */
    public String qualifiedName(String file) {
        return ServedName.qualified(number, manifest.uuid(), file).toString();
    }

    public static Path folder(Path dataDir, int number) {
        return dataDir.resolve(String.format(Locale.ROOT, "%04d", number));
    }

    public Path folder() {
        return folder;
    }

    public void save(Disk disk, Manifest newManifest, Map<String, String> newVariables) throws IOException {
        disk.replace(folder.resolve(VARIABLES), PropertyText.sealed(PropertyText.format(newVariables)));
        disk.replace(folder.resolve(MANIFEST), PropertyText.sealed(newManifest.encode()));
        manifest = newManifest;
        variables = Map.copyOf(newVariables);
    }
}
