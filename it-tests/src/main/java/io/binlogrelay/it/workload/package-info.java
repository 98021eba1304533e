/**
 * Load for a server: things to write on a source, and a storm of clients. Most tables have no key, so that a repeated
 * transaction shows as extra rows.
 */
@NullMarked
package io.binlogrelay.it.workload;

import org.jspecify.annotations.NullMarked;
