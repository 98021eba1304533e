package io.binlogrelay.server.upstream.source;

import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The settings that the next connection will use: the config file's, under what an admin has set. Loop only, unless a method says otherwise. */
public final class SourceTarget {

    private final SourceOverride.File file;
    private final SyncerThreads threads;
    private volatile SourceConfig fromFile;
    private volatile SourceOverride override;
    private volatile SourceConfig config;
    private Endpoint endpoint;
    private volatile @Nullable Endpoint accepted;

    /** Any thread. Reads the saved override from the disk. */
    public SourceTarget(SourceConfig config, SourceOverride.File file, SyncerThreads threads) throws IOException {
        this.fromFile = config;
        this.file = file;
        this.threads = threads;
        this.override = file.load();
        this.config = override.over(config);
        this.endpoint = this.config.addresses().get(0);
        this.accepted = this.config.addresses().size() == 1 ? endpoint : null;
    }

    /** Any thread. The settings in force. */
    public SourceConfig config() {
        return config;
    }

    /** Any thread. */
    public SourceConfig fromFile() {
        return fromFile;
    }

    /** Any thread. The config keys that an admin's command outranks. */
    public List<String> overriddenKeys() {
        return override.keys();
    }

    /** What would be in force if the file had these settings. */
    public SourceConfig overridden(SourceConfig edited) {
        return override.over(edited);
    }

    public void reload(SourceConfig edited) {
        assert threads.inLoop();
        fromFile = edited;
        config = override.over(edited);
        if (!config.addresses().contains(endpoint)) {
            endpoint = config.addresses().get(0);
        }
    }

    /** The address last used. */
    public Endpoint endpoint() {
        return endpoint;
    }

    /** The one last used comes first. */
    public List<Endpoint> addresses() {
        List<Endpoint> addresses = new ArrayList<>(config.addresses());
        if (addresses.remove(endpoint)) {
            addresses.add(0, endpoint);
        }
        return addresses;
    }

    /**
     * Any thread. The address of the server whose binlog the relay stores; null if it knows of none. Until the first
     * answer, a lone address is taken on trust.
     */
    public @Nullable Endpoint accepted() {
        return accepted;
    }

    /** @param isOrigin whether the server there wrote the newest stored file. Any other has yet to pass TrySync */
    public void use(Endpoint chosen, boolean isOrigin) {
        assert threads.inLoop();
        endpoint = chosen;
        if (isOrigin) {
            accepted = chosen;
        }
    }

    /** The server at that address is not the origin, or is not fit to follow. */
    void refuse(Endpoint address) {
        assert threads.inLoop();
        if (address.equals(accepted)) {
            accepted = null;
        }
    }

    /**
     * Any thread. The file is read, changed and saved on the writer, so that two admins cannot lose each other's change.
     *
     * @param then runs on the loop, in the same task that puts the change in force
     */
    public CompletableFuture<Void> change(UnaryOperator<SourceOverride> change, Runnable then) {
        return threads.callOnWriter(() -> {
                    SourceOverride changed = change.apply(file.load());
                    file.save(changed);
                    return changed;
                })
                .thenAcceptAsync(
                        changed -> {
                            override = changed;
                            config = changed.over(fromFile);
                            endpoint = addresses().get(0);
                            then.run();
                        },
                        threads.loop());
    }
}
