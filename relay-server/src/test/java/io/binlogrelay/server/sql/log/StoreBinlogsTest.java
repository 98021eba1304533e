package io.binlogrelay.server.sql.log;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.http.ArchivedStore;
import io.binlogrelay.server.retention.Offload;
import io.binlogrelay.storage.BinlogStore;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class StoreBinlogsTest {
    @Test
    void listsArchivedFilesAndGapsUnderTheirServedNamesOnly() throws IOException {
        try (BinlogStore store = ArchivedStore.local()) {
            new ArchivedStore(store, 4, number -> number == 2);
            Binlogs log = new StoreBinlogs(store, Offload.none(store));
            String qualified = store.view().active().generation().qualifiedName("old.000001");

            assertThat(log.files()).hasSize(7).endsWith(log.localFiles().get(2));
            assertThat(log.files().subList(0, 2))
                    .extracting(Binlogs.LogFile::name)
                    .containsExactly("old.000001", "old.000002");
            assertThat(log.files()).allMatch(file -> log.lists(file.name()));
            assertThat(List.of("", "old.000005", qualified)).noneMatch(log::lists);
        }
    }
}
