-- Room for a row's next version on its own page, so that a heartbeat changes no index.
ALTER TABLE samplers SET (fillfactor = 70);

-- All that an ordinary heartbeat needs, and whether this one needs more. Planning would cost several times what running
-- does, so the plans are kept, and must go by the indexes even if the tables were empty when they were made.
CREATE FUNCTION note_heartbeat(beat jsonb, silence_s integer, OUT has_orders boolean, OUT may_be_asked boolean)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
    -- The next heartbeat makes up for one that a crash loses.
    SET LOCAL synchronous_commit = off;
    UPDATE samplers SET last_at = now(), silent_at = now() + silence_s * interval '1 s', heartbeat = beat - 'jobs' - 'binaries'
    WHERE id = beat ->> 'sampler' AND host = beat ->> 'host' AND heartbeat -> 'services' = beat -> 'services'
    AND date_trunc('hour', last_at) = date_trunc('hour', now());
    -- The services' times are renewed when the list changes, and once an hour. Each is remembered for a day, since a
    -- service that only waits is in no window's samples.
    IF NOT FOUND THEN
        INSERT INTO samplers AS s (id, host, silent_at, heartbeat, services)
        SELECT beat ->> 'sampler', beat ->> 'host', now() + silence_s * interval '1 s', beat - 'jobs' - 'binaries',
               coalesce(jsonb_object_agg(name, unix_now()), '{}')
        FROM jsonb_array_elements_text(beat -> 'services') name
        ON CONFLICT (id) DO UPDATE SET host = excluded.host, last_at = now(), silent_at = excluded.silent_at,
            heartbeat = excluded.heartbeat, services = (
                SELECT coalesce(jsonb_object_agg(key, value), '{}') FROM (
                    SELECT * FROM jsonb_each(s.services || excluded.services)
                    WHERE value::bigint > unix_now() - 86400 ORDER BY value DESC LIMIT 1000) recent);
    END IF;

    has_orders := EXISTS (SELECT FROM order_hosts
                          WHERE sampler = beat ->> 'sampler' AND state IN ('waiting', 'starting', 'running'));
    may_be_asked := false;
    IF beat -> 'binaries' <> '[]' THEN
        may_be_asked := EXISTS (
            SELECT FROM jsonb_array_elements_text(beat -> 'binaries') offered
            WHERE (SELECT true FROM debug_sets WHERE build_id = offered LIMIT 1) IS NULL
            AND (SELECT ask_at > now() FROM host_binaries WHERE build_id = offered) IS NOT true);
    END IF;
END $$;
