/** Reading the config file again while the relay runs. Start at {@link io.binlogrelay.server.reload.Reloader}. */
@NullMarked
package io.binlogrelay.server.reload;

import org.jspecify.annotations.NullMarked;
