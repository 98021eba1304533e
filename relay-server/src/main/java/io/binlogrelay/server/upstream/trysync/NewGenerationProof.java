package io.binlogrelay.server.upstream.trysync;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.storage.BinlogStore;
import java.io.IOException;
import java.util.Map;

/** Begins a generation with the dump's first file. {@link TrySync} has already checked that the source may take over. */
final class NewGenerationProof extends FileHeadProof {
    private final DumpPlan.BeginGeneration plan;
    private final Map<String, String> variables;

    NewGenerationProof(BinlogStore store, DumpPlan.BeginGeneration plan, Map<String, String> variables) {
        super(store, plan.file());
        this.plan = plan;
        this.variables = variables;
    }

    @Override
    public void onFirstFile(Position named) throws IOException {
        store.writer().beginGeneration(plan.number(), plan.manifest(), variables, named.file());
    }

    @Override
    public TrySyncOutcome onRefusal(ServerError error) {
        throw SyncFailure.unfit("the source cannot serve the file to start at: " + error
                + (store.view().isEmpty() ? ". Check source.start_at" : ""));
    }
}
