package io.binlogrelay.server.archive;

import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.Secret;
import io.binlogrelay.server.status.ArchiveStatus;
import io.binlogrelay.server.status.SyncerControl;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.status.SyncerStatus;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What fills the store, as an admin sees it: the bucket while an empty store is restored or if there is no source, and otherwise
 * the syncer. Only one of the two ever writes. Thread-safe.
 */
public final class BucketOrSyncer implements SyncerControl {
    private final ArchiveService archive;
    private final @Nullable SyncerControl syncer;

    /** @param syncer null if there is no source */
    public BucketOrSyncer(ArchiveService archive, @Nullable SyncerControl syncer) {
        this.archive = archive;
        this.syncer = syncer;
    }

    @Override
    public SyncerStatus status() {
        if (syncer != null && !archive.isRestoring()) {
            return syncer.status();
        }
        ArchiveStatus now = archive.status();
        SyncerState state = switch (now.state()) {
            case FOLLOWING -> SyncerState.STREAMING;
            case RETRYING -> SyncerState.BACKOFF;
            case HALTED -> SyncerState.HALTED;
            default -> SyncerState.CONNECTING;
        };
        boolean follows = state == SyncerState.STREAMING;
        String reason = !now.reason().isEmpty() ? now.reason() : follows ? "from " + now.url() : "reading the archive";
        return new SyncerStatus(
                state,
                reason,
                now.since(),
                0,
                new Endpoint(now.url(), 0),
                "",
                0,
                follows ? Long.valueOf(0) : null,
                follows ? now.lag() : null,
                false,
                List.of(),
                false,
                false,
                syncer == null && !archive.isRestoring() ? now.lag() : null,
                false);
    }

    @Override
    public CompletableFuture<Void> settingsRead() {
        return syncer == null || archive.isRestoring()
                ? CompletableFuture.completedFuture(null)
                : syncer.settingsRead();
    }

    @Override
    public CompletableFuture<Void> stop() {
        return ofSyncer(SyncerControl::stop);
    }

    @Override
    public CompletableFuture<Void> start() {
        return ofSyncer(SyncerControl::start);
    }

    @Override
    public CompletableFuture<Void> changeSource(
            @Nullable String host, @Nullable Integer port, @Nullable String user, @Nullable Secret password) {
        return ofSyncer(running -> running.changeSource(host, port, user, password));
    }

    @Override
    public CompletableFuture<Void> resetSource() {
        return ofSyncer(SyncerControl::resetSource);
    }

    @Override
    public CompletableFuture<String> forceGeneration() {
        return ofSyncer(SyncerControl::forceGeneration);
    }

    private <T> CompletableFuture<T> ofSyncer(Function<SyncerControl, CompletableFuture<T>> command) {
        if (syncer != null && !archive.isRestoring()) {
            return command.apply(syncer);
        }
        return CompletableFuture.failedFuture(
                new IllegalStateException(
                        syncer == null
                                ? "This relay follows its archive. To give it a source, add [source] to its config file and restart it"
                                : "The relay is filling its empty store from the archive, and turns to the source after that. See SHOW REPLICA STATUS"));
    }
}
