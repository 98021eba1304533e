package io.binlogrelay.server.upstream.source;

import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The addresses and the login that the next session will use: the config file's, or an admin's. Loop only. */
public final class SourceTarget {
    private final SourceConfig config;
    private final SourceOverride.File file;
    private final SyncerThreads threads;
    private SourceOverride override;
    private Endpoint endpoint;
    private volatile @Nullable Endpoint accepted;

    /** Any thread. Reads the saved override from the disk. */
    public SourceTarget(SourceConfig config, SourceOverride.File file, SyncerThreads threads) throws IOException {
        this.config = config;
        this.file = file;
        this.threads = threads;
        this.override = file.load();
        this.endpoint = override.addresses(config).get(0);
        this.accepted = override.addresses(config).size() == 1 ? endpoint : null;
    }

    public boolean isOverridden() {
        return !override.equals(SourceOverride.NONE);
    }

    /** The address last used. */
    public Endpoint endpoint() {
        return endpoint;
    }

    /** The one last used comes first. */
    public List<Endpoint> addresses() {
        List<Endpoint> addresses = new ArrayList<>(override.addresses(config));
        if (addresses.remove(endpoint)) {
            addresses.add(0, endpoint);
        }
        return addresses;
    }

    public Credentials login() {
        return override.login(config);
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
                            endpoint = addresses().get(0);
                            then.run();
                        },
                        threads.loop());
    }
}
