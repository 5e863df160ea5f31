SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA dbos;
CREATE FUNCTION dbos.enqueue_workflow(workflow_name text, queue_name text, positional_args json[] DEFAULT ARRAY[]::json[], named_args json DEFAULT '{}'::json, class_name text DEFAULT NULL::text, config_name text DEFAULT NULL::text, workflow_id text DEFAULT NULL::text, app_version text DEFAULT NULL::text, timeout_ms bigint DEFAULT NULL::bigint, deadline_epoch_ms bigint DEFAULT NULL::bigint, deduplication_id text DEFAULT NULL::text, priority integer DEFAULT NULL::integer, queue_partition_key text DEFAULT NULL::text, authenticated_user text DEFAULT NULL::text, authenticated_roles text DEFAULT NULL::text, delay_until_epoch_ms bigint DEFAULT NULL::bigint, application_name text DEFAULT NULL::text, object_name text DEFAULT NULL::text, object_id text DEFAULT NULL::text) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    v_workflow_id TEXT;
    v_serialized_inputs TEXT;
    v_owner_xid TEXT;
    v_recovery_attempts INT4 := 0;
    v_priority INT4;
    v_status TEXT;
BEGIN
    -- Validate required parameters
    IF workflow_name IS NULL OR workflow_name = '' THEN
        RAISE EXCEPTION 'Workflow name cannot be null or empty';
    END IF;
    IF queue_name IS NULL OR queue_name = '' THEN
        RAISE EXCEPTION 'Queue name cannot be null or empty';
    END IF;
    IF named_args IS NOT NULL AND jsonb_typeof(named_args::jsonb) != 'object' THEN
        RAISE EXCEPTION 'Named args must be a JSON object';
    END IF;
    IF workflow_id IS NOT NULL AND workflow_id = '' THEN
        RAISE EXCEPTION 'Workflow ID cannot be an empty string if provided.';
    END IF;
    IF delay_until_epoch_ms IS NOT NULL AND delay_until_epoch_ms < 0 THEN
        RAISE EXCEPTION 'delay_until_epoch_ms must be >= 0';
    END IF;
    IF (object_name IS NULL) != (object_id IS NULL) THEN
        RAISE EXCEPTION 'object_name and object_id must be given together';
    END IF;
    IF object_name = '' OR object_id = '' THEN
        RAISE EXCEPTION 'object_name and object_id cannot be empty strings';
    END IF;
    IF object_name IS NOT NULL AND (class_name IS NOT NULL OR config_name IS NOT NULL) THEN
        RAISE EXCEPTION 'object_name and object_id cannot be combined with class_name or config_name';
    END IF;
    v_workflow_id := COALESCE(workflow_id, gen_random_uuid()::TEXT);
    v_owner_xid := gen_random_uuid()::TEXT;
    v_priority := COALESCE(priority, 0);
    v_serialized_inputs := json_build_object(
        'positionalArgs', positional_args,
        'namedArgs', named_args
    )::TEXT;
    v_status := CASE WHEN delay_until_epoch_ms IS NULL THEN 'ENQUEUED' ELSE 'DELAYED' END;
    INSERT INTO "dbos".workflow_status (
        workflow_uuid, status,
        name, class_name, config_name,
        queue_name, deduplication_id, priority, queue_partition_key,
        application_version,
        recovery_attempts,
        workflow_timeout_ms, workflow_deadline_epoch_ms,
        parent_workflow_id, owner_xid, serialization,
        authenticated_user, authenticated_roles,
        delay_until_epoch_ms, application_name,
        object_name, object_id
    ) VALUES (
        v_workflow_id, v_status,
        workflow_name, class_name, config_name,
        queue_name, deduplication_id, v_priority, queue_partition_key,
        app_version,
        v_recovery_attempts,
        timeout_ms, deadline_epoch_ms,
        NULL, v_owner_xid, 'portable_json',
        authenticated_user, authenticated_roles,
        delay_until_epoch_ms, application_name,
        object_name, object_id
    )
    ON CONFLICT (workflow_uuid)
    DO UPDATE SET
        updated_at = EXCLUDED.updated_at;
    INSERT INTO "dbos".workflow_input (
        workflow_uuid, inputs
    ) VALUES (
        v_workflow_id, v_serialized_inputs
    )
    ON CONFLICT (workflow_uuid) DO NOTHING;
    RETURN v_workflow_id;
EXCEPTION
    WHEN unique_violation THEN
        RAISE EXCEPTION 'DBOS queue duplicated'
            USING DETAIL = format('Workflow %s with queue %s and deduplication ID %s already exists', v_workflow_id, queue_name, deduplication_id),
                ERRCODE = 'unique_violation';
END;
$$;
CREATE FUNCTION dbos.send_message(destination_id text, message json, topic text DEFAULT NULL::text, message_id text DEFAULT NULL::text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    v_topic TEXT := COALESCE(topic, '__null__topic__');
    v_message_id TEXT := COALESCE(message_id, gen_random_uuid()::TEXT);
BEGIN
    INSERT INTO "dbos".notifications (
        destination_uuid, topic, message, message_uuid, serialization
    ) VALUES (
        destination_id, v_topic, message, v_message_id, 'portable_json'
    )
    ON CONFLICT (message_uuid) DO NOTHING;
    UPDATE "dbos".workflow_status
    -- Status is tested in SET, not WHERE, so the planner cannot scan idx_workflow_status_suspended.
    SET delay_until_epoch_ms = CASE WHEN status = 'SUSPENDED' THEN 0 ELSE delay_until_epoch_ms END
    WHERE workflow_uuid = destination_id
        AND suspend_key = v_topic;
EXCEPTION
    WHEN foreign_key_violation THEN
        RAISE EXCEPTION 'DBOS non-existent workflow'
            USING DETAIL = format('Destination workflow %s does not exist', destination_id),
                ERRCODE = 'foreign_key_violation';
END;
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE dbos.application_versions (
    version_id text NOT NULL,
    version_name text NOT NULL,
    version_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    application_name text
);
CREATE TABLE dbos.dbos_migrations (
    version bigint NOT NULL
);
CREATE TABLE dbos.durable_object_state (
    application_name text NOT NULL,
    object_name text NOT NULL,
    object_id text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.event_dispatch_kv (
    service_name text NOT NULL,
    workflow_fn_name text NOT NULL,
    key text NOT NULL,
    value text,
    update_seq numeric(38,0),
    update_time numeric(38,15)
);
CREATE TABLE dbos.external_objects (
    object_key text NOT NULL,
    store_id text NOT NULL,
    workflow_uuid text NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE dbos.notifications (
    message_uuid text DEFAULT gen_random_uuid() NOT NULL,
    destination_uuid text NOT NULL,
    topic text,
    message text NOT NULL,
    created_at_epoch_ms bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    serialization text,
    consumed boolean DEFAULT false NOT NULL,
    consumed_by_function_id integer
);
CREATE TABLE dbos.operation_outputs (
    workflow_uuid text NOT NULL,
    function_id integer NOT NULL,
    function_name text DEFAULT ''::text NOT NULL,
    output text,
    error text,
    child_workflow_id text,
    started_at_epoch_ms bigint,
    completed_at_epoch_ms bigint,
    serialization text,
    application_name text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.queues (
    queue_id text DEFAULT (gen_random_uuid())::text NOT NULL,
    name text NOT NULL,
    concurrency integer,
    worker_concurrency integer,
    rate_limit_max integer,
    rate_limit_period_sec double precision,
    priority_enabled boolean DEFAULT false NOT NULL,
    partition_queue boolean DEFAULT false NOT NULL,
    polling_interval_sec double precision DEFAULT 1.0 NOT NULL,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    application_name text,
    partition_concurrency integer,
    partition_worker_concurrency integer,
    partition_rate_limit_max integer,
    partition_rate_limit_period_sec double precision
);
CREATE TABLE dbos.streams (
    workflow_uuid text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    "offset" integer NOT NULL,
    function_id integer DEFAULT 0 NOT NULL,
    serialization text
);
CREATE TABLE dbos.workflow_events (
    workflow_uuid text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text
);
CREATE TABLE dbos.workflow_events_history (
    workflow_uuid text NOT NULL,
    function_id integer NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text
);
CREATE TABLE dbos.workflow_input (
    workflow_uuid text NOT NULL,
    inputs text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.workflow_output (
    workflow_uuid text NOT NULL,
    output text,
    error text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.workflow_schedules (
    schedule_id text NOT NULL,
    schedule_name text NOT NULL,
    workflow_name text NOT NULL,
    workflow_class_name text,
    schedule text NOT NULL,
    status text DEFAULT 'ACTIVE'::text NOT NULL,
    context text NOT NULL,
    last_fired_at text,
    automatic_backfill boolean DEFAULT false NOT NULL,
    cron_timezone text,
    queue_name text,
    application_name text,
    object_name text,
    object_id text,
    queue_partition_key text
);
CREATE TABLE dbos.workflow_status (
    workflow_uuid text NOT NULL,
    status text,
    name text,
    authenticated_user text,
    assumed_role text,
    authenticated_roles text,
    request text,
    output text,
    error text,
    executor_id text,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL,
    application_version text,
    application_id text,
    class_name character varying(255) DEFAULT NULL::character varying,
    config_name character varying(255) DEFAULT NULL::character varying,
    recovery_attempts bigint DEFAULT 0,
    queue_name text,
    workflow_timeout_ms bigint,
    workflow_deadline_epoch_ms bigint,
    inputs text,
    started_at_epoch_ms bigint,
    deduplication_id text,
    priority integer DEFAULT 0 NOT NULL,
    queue_partition_key text,
    forked_from text,
    owner_xid text,
    parent_workflow_id text,
    serialization text,
    delay_until_epoch_ms bigint,
    was_forked_from boolean DEFAULT false NOT NULL,
    rate_limited boolean DEFAULT false NOT NULL,
    completed_at bigint,
    attributes jsonb,
    schedule_name text,
    debounce_deadline_epoch_ms bigint,
    is_debounced boolean DEFAULT false NOT NULL,
    application_name text,
    creator_xid text,
    suspend_key text,
    archive_pending boolean,
    result_waiter_ids text[],
    object_name text,
    object_id text
);
CREATE TABLE public.devkit_chatter (
    family text,
    route text
);
CREATE TABLE public.devkit_entries (
    thread text NOT NULL,
    seq integer NOT NULL,
    ends integer,
    body text
);
CREATE TABLE public.devkit_format (
    version integer NOT NULL
);
CREATE SEQUENCE public.devkit_format_version_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.devkit_format_version_seq OWNED BY public.devkit_format.version;
CREATE TABLE public.devkit_history (
    id bigint NOT NULL,
    thread text,
    messages bytea
);
CREATE SEQUENCE public.devkit_history_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.devkit_history_id_seq OWNED BY public.devkit_history.id;
CREATE TABLE public.devkit_images (
    id text NOT NULL,
    media_type text,
    data bytea
);
CREATE TABLE public.devkit_threads (
    id text NOT NULL,
    key text,
    label text,
    color text,
    title text,
    plan text,
    worker text,
    state text,
    parent text,
    family text,
    origin text,
    queue text,
    env text,
    created double precision,
    updated double precision,
    seq integer,
    mail integer,
    taken integer,
    answered integer,
    lease text,
    beat integer,
    attempts integer
);
ALTER TABLE ONLY public.devkit_format ALTER COLUMN version SET DEFAULT nextval('public.devkit_format_version_seq'::regclass);
ALTER TABLE ONLY public.devkit_history ALTER COLUMN id SET DEFAULT nextval('public.devkit_history_id_seq'::regclass);
INSERT INTO dbos.application_versions VALUES ('01a2fd98-1020-74d1-8100-3f1fb642eba5', '1', 1799550930973, 1799550930973, 'devkit');
INSERT INTO dbos.dbos_migrations VALUES (142);
INSERT INTO dbos.queues VALUES ('4fddd689-4df7-4520-9356-ac0a83eb2514', 'dddddddddddddddddddddddddddddddd', NULL, NULL, NULL, NULL, true, false, 0.5, 1799550931023, 1799550931021, 'devkit', NULL, NULL, NULL, NULL);
INSERT INTO dbos.queues VALUES ('6c81445e-7b19-4c31-8799-f000280f63b5', 'anywhere', NULL, NULL, NULL, NULL, true, false, 0.05, 1799550931042, 1799550931041, 'devkit', NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_input VALUES ('01a2fd98-1473-769d-a7cd-614ccace20d6', 'gAWVKgAAAAAAAAB9lCiMBGFyZ3OUjA5ULTNhYTBmYTU3NDUxNpSFlIwGa3dhcmdzlH2UdS4=', 1799550932094);
INSERT INTO dbos.workflow_input VALUES ('01a2fd98-19c1-73cd-be82-824c082f8009', 'gAWVKgAAAAAAAAB9lCiMBGFyZ3OUjA5ULWQxZmQ1YjQzNjdkNpSFlIwGa3dhcmdzlH2UdS4=', 1799550933444);
INSERT INTO dbos.workflow_input VALUES ('01a2fd98-19c8-7347-a7f3-e648b29836be', 'gAWVKgAAAAAAAAB9lCiMBGFyZ3OUjA5ULWQzY2UzODc3YmZkZJSFlIwGa3dhcmdzlH2UdS4=', 1799550933451);
INSERT INTO dbos.workflow_input VALUES ('01a2fd98-1f0d-760d-b7dc-a486fc596061', 'gAWVKgAAAAAAAAB9lCiMBGFyZ3OUjA5ULWIyMTM0MmE4NWJhN5SFlIwGa3dhcmdzlH2UdS4=', 1799550934799);
INSERT INTO dbos.workflow_output VALUES ('01a2fd98-1473-769d-a7cd-614ccace20d6', 'gAVOLg==', NULL, 1799550932166);
INSERT INTO dbos.workflow_output VALUES ('01a2fd98-19c1-73cd-be82-824c082f8009', 'gAVOLg==', NULL, 1799550933490);
INSERT INTO dbos.workflow_output VALUES ('01a2fd98-19c8-7347-a7f3-e648b29836be', 'gAVOLg==', NULL, 1799550933510);
INSERT INTO dbos.workflow_status VALUES ('01a2fd98-1473-769d-a7cd-614ccace20d6', 'SUCCESS', 'thread_has_mail', NULL, NULL, NULL, NULL, NULL, NULL, 'dddddddddddddddddddddddddddddddd', 1799550932088, 1799550932166, '1', NULL, NULL, NULL, 1, 'dddddddddddddddddddddddddddddddd', NULL, NULL, NULL, 1799550932108, NULL, 0, NULL, NULL, NULL, NULL, 'py_pickle', NULL, false, false, 1799550932166, 'null', NULL, NULL, false, 'devkit', '01a2fd98-1473-769d-a7cd-614d8ceed696', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('01a2fd98-19c1-73cd-be82-824c082f8009', 'SUCCESS', 'thread_has_mail', NULL, NULL, NULL, NULL, NULL, NULL, 'dddddddddddddddddddddddddddddddd', 1799550933443, 1799550933490, '1', NULL, NULL, NULL, 1, 'dddddddddddddddddddddddddddddddd', NULL, NULL, NULL, 1799550933466, NULL, 0, NULL, NULL, NULL, NULL, 'py_pickle', NULL, false, false, 1799550933490, 'null', NULL, NULL, false, 'devkit', '01a2fd98-19c1-73cd-be82-824d9f5c2cbb', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('01a2fd98-19c8-7347-a7f3-e648b29836be', 'SUCCESS', 'thread_has_mail', NULL, NULL, NULL, NULL, NULL, NULL, 'dddddddddddddddddddddddddddddddd', 1799550933450, 1799550933510, '1', NULL, NULL, NULL, 1, 'anywhere', NULL, NULL, NULL, 1799550933481, NULL, 0, NULL, NULL, NULL, NULL, 'py_pickle', NULL, false, false, 1799550933510, 'null', NULL, NULL, false, 'devkit', '01a2fd98-19c8-7347-a7f3-e6491a4a4f55', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('01a2fd98-1f0d-760d-b7dc-a486fc596061', 'ENQUEUED', 'thread_has_mail', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1799550934798, 1799550934798, '1', NULL, NULL, NULL, 0, 'anywhere', NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, 'py_pickle', NULL, false, false, NULL, 'null', NULL, NULL, false, 'devkit', '01a2fd98-1f0d-760d-b7dc-a4876bfe336f', NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.devkit_entries VALUES ('T-3aa0fa574516', 1, NULL, '{"kind":"user","text":"count","seq":1,"at":1799550932.0811188}');
INSERT INTO public.devkit_entries VALUES ('T-3aa0fa574516', 2, NULL, '{"kind":"tool_call","text":"{\"command\":\"echo 42\"}","seq":2,"at":1799550933.347303,"tool":"shell_command","call":"call_8"}');
INSERT INTO public.devkit_entries VALUES ('T-3aa0fa574516', 3, NULL, '{"kind":"tool_result","text":"[stdout]\n42\n","seq":3,"at":1799550933.372392,"tool":"shell_command","call":"call_8"}');
INSERT INTO public.devkit_entries VALUES ('T-3aa0fa574516', 4, 1, '{"kind":"assistant","text":"it is 42","seq":4,"at":1799550933.4110763}');
INSERT INTO public.devkit_entries VALUES ('T-d1fd5b4367d6', 1, NULL, '{"kind":"user","text":"run both","seq":1,"at":1799550933.4402728}');
INSERT INTO public.devkit_entries VALUES ('T-d3ce3877bfdd', 1, NULL, '{"kind":"user","text":"think","seq":1,"at":1799550933.4471555}');
INSERT INTO public.devkit_entries VALUES ('T-d1fd5b4367d6', 2, NULL, '{"kind":"tool_call","text":"{\"command\":\"echo finished | tee -a quick\"}","seq":2,"at":1799550933.5463903,"tool":"shell_command","call":"call_11"}');
INSERT INTO public.devkit_entries VALUES ('T-d1fd5b4367d6', 3, NULL, '{"kind":"tool_call","text":"{\"command\":\"echo started >> slow; exec sleep 600\"}","seq":3,"at":1799550933.5469406,"tool":"shell_command","call":"call_12"}');
INSERT INTO public.devkit_entries VALUES ('T-d1fd5b4367d6', 4, NULL, '{"kind":"tool_result","text":"[stdout]\nfinished\n","seq":4,"at":1799550933.6138098,"tool":"shell_command","call":"call_11"}');
INSERT INTO public.devkit_entries VALUES ('T-d3ce3877bfdd', 2, NULL, '{"kind":"user","text":"sent during the turn","seq":2,"at":1799550933.6265523}');
INSERT INTO public.devkit_entries VALUES ('T-b21342a85ba7', 1, NULL, '{"kind":"user","text":"sent after the kill","seq":1,"at":1799550934.7962291}');
INSERT INTO public.devkit_format VALUES (1);
INSERT INTO public.devkit_history VALUES (1, 'T-3aa0fa574516', '\x5b7b227061727473223a5b7b22636f6e74656e74223a22636f756e74222c2274696d657374616d70223a22323032372d30312d31305430333a31353a33322e3139333433385a222c22706172745f6b696e64223a22757365722d70726f6d7074227d5d2c2274696d657374616d70223a6e756c6c2c22696e737472756374696f6e73223a6e756c6c2c226b696e64223a2272657175657374222c2272756e5f6964223a6e756c6c2c22636f6e766572736174696f6e5f6964223a6e756c6c2c226d65746164617461223a6e756c6c2c227374617465223a22636f6d706c657465227d5d');
INSERT INTO public.devkit_history VALUES (2, 'T-3aa0fa574516', '\x5b7b227061727473223a5b7b22746f6f6c5f6e616d65223a227368656c6c5f636f6d6d616e64222c2261726773223a227b5c22636f6d6d616e645c223a205c226563686f2034325c227d222c22746f6f6c5f63616c6c5f6964223a2263616c6c5f38222c22746f6f6c5f6b696e64223a6e756c6c2c2275695f7669736962696c697479223a6e756c6c2c226964223a2266635f63616c6c5f38222c2270726f76696465725f6e616d65223a226f70656e6169222c2270726f76696465725f64657461696c73223a6e756c6c2c22706172745f6b696e64223a22746f6f6c2d63616c6c227d5d2c227573616765223a7b22696e7075745f746f6b656e73223a302c2263616368655f77726974655f746f6b656e73223a302c2263616368655f77726974655f31685f746f6b656e73223a302c2263616368655f726561645f746f6b656e73223a302c226f75747075745f746f6b656e73223a302c22756e6d656173757265645f7265717565737473223a312c226f75747075745f726561736f6e696e675f746f6b656e73223a302c22696e7075745f617564696f5f746f6b656e73223a302c2263616368655f617564696f5f726561645f746f6b656e73223a302c226f75747075745f617564696f5f746f6b656e73223a302c22617564696f5f7365636f6e6473223a302e302c2264657461696c73223a7b7d2c22636f7374223a6e756c6c7d2c226d6f64656c5f6e616d65223a227363726970746564222c226d6f64656c5f6964223a226f70656e61693a7363726970746564222c2274696d657374616d70223a22323032372d30312d31305430333a31353a33332e3136373236355a222c22726571756573745f74696d657374616d70223a22323032372d30312d31305430333a31353a33332e3132333632375a222c226475726174696f6e223a225054302e32313934333753222c226b696e64223a22726573706f6e7365222c2270726f76696465725f6e616d65223a226f70656e6169222c2270726f76696465725f75726c223a22687474703a2f2f3132372e302e302e313a33353131312f76312f222c2270726963696e675f70726f7669646572223a6e756c6c2c2263616e6f6e6963616c5f73797374656d223a226f70656e6169222c2270726f76696465725f64657461696c73223a7b2266696e6973685f726561736f6e223a22636f6d706c65746564222c2274696d657374616d70223a22313937302d30312d30315430303a30303a30315a227d2c2270726f76696465725f726573706f6e73655f6964223a22726573705f39222c2266696e6973685f726561736f6e223a2273746f70222c2272756e5f6964223a2230316132666439382d313830342d373537322d623735622d313036363036343566663530222c22636f6e766572736174696f6e5f6964223a2230316132666439382d313830342d373537322d623735622d313036376461643332373037222c226d65746164617461223a6e756c6c2c22776f726b73706163655f726566223a7b2270726f7669646572223a226c6f63616c222c226964223a222f636865636b6f7574227d2c22686973746f72795f646967657374223a6e756c6c2c226661696c65645f617474656d707473223a6e756c6c2c227374617465223a22636f6d706c657465227d5d');
INSERT INTO public.devkit_history VALUES (3, 'T-3aa0fa574516', '\x5b7b227061727473223a5b7b22746f6f6c5f6e616d65223a227368656c6c5f636f6d6d616e64222c22636f6e74656e74223a225b7374646f75745d5c6e34325c6e222c22746f6f6c5f63616c6c5f6964223a2263616c6c5f38222c22746f6f6c5f6b696e64223a6e756c6c2c2275695f7669736962696c697479223a6e756c6c2c226d65746164617461223a6e756c6c2c2274696d657374616d70223a22323032372d30312d31305430333a31353a33332e3337333831385a222c226f7574636f6d65223a2273756363657373222c227265747279223a6e756c6c2c22616e7377657265645f6279223a6e756c6c2c22706172745f6b696e64223a22746f6f6c2d72657475726e227d5d2c2274696d657374616d70223a6e756c6c2c22696e737472756374696f6e73223a6e756c6c2c226b696e64223a2272657175657374222c2272756e5f6964223a6e756c6c2c22636f6e766572736174696f6e5f6964223a6e756c6c2c226d65746164617461223a6e756c6c2c227374617465223a22636f6d706c657465227d5d');
INSERT INTO public.devkit_history VALUES (4, 'T-3aa0fa574516', '\x5b7b227061727473223a5b7b22636f6e74656e74223a226974206973203432222c226964223a226d73675f31222c2270726f76696465725f6e616d65223a226f70656e6169222c2270726f76696465725f64657461696c73223a6e756c6c2c226369746174696f6e73223a6e756c6c2c22706172745f6b696e64223a2274657874227d5d2c227573616765223a7b22696e7075745f746f6b656e73223a302c2263616368655f77726974655f746f6b656e73223a302c2263616368655f77726974655f31685f746f6b656e73223a302c2263616368655f726561645f746f6b656e73223a302c226f75747075745f746f6b656e73223a302c22756e6d656173757265645f7265717565737473223a312c226f75747075745f726561736f6e696e675f746f6b656e73223a302c22696e7075745f617564696f5f746f6b656e73223a302c2263616368655f617564696f5f726561645f746f6b656e73223a302c226f75747075745f617564696f5f746f6b656e73223a302c22617564696f5f7365636f6e6473223a302e302c2264657461696c73223a7b7d2c22636f7374223a6e756c6c7d2c226d6f64656c5f6e616d65223a227363726970746564222c226d6f64656c5f6964223a226f70656e61693a7363726970746564222c2274696d657374616d70223a22323032372d30312d31305430333a31353a33332e3339373031305a222c22726571756573745f74696d657374616d70223a22323032372d30312d31305430333a31353a33332e3338363138375a222c226475726174696f6e223a225054302e303131303453222c226b696e64223a22726573706f6e7365222c2270726f76696465725f6e616d65223a226f70656e6169222c2270726f76696465725f75726c223a22687474703a2f2f3132372e302e302e313a33353131312f76312f222c2270726963696e675f70726f7669646572223a6e756c6c2c2263616e6f6e6963616c5f73797374656d223a226f70656e6169222c2270726f76696465725f64657461696c73223a7b2266696e6973685f726561736f6e223a22636f6d706c65746564222c2274696d657374616d70223a22313937302d30312d30315430303a30303a30315a227d2c2270726f76696465725f726573706f6e73655f6964223a22726573705f3130222c2266696e6973685f726561736f6e223a2273746f70222c2272756e5f6964223a2230316132666439382d313830342d373537322d623735622d313036363036343566663530222c22636f6e766572736174696f6e5f6964223a2230316132666439382d313830342d373537322d623735622d313036376461643332373037222c226d65746164617461223a6e756c6c2c22776f726b73706163655f726566223a7b2270726f7669646572223a226c6f63616c222c226964223a222f636865636b6f7574227d2c22686973746f72795f646967657374223a6e756c6c2c226661696c65645f617474656d707473223a6e756c6c2c227374617465223a22636f6d706c657465227d5d');
INSERT INTO public.devkit_history VALUES (5, 'T-d1fd5b4367d6', '\x5b7b227061727473223a5b7b22636f6e74656e74223a2272756e20626f7468222c2274696d657374616d70223a22323032372d30312d31305430333a31353a33332e3530333639315a222c22706172745f6b696e64223a22757365722d70726f6d7074227d5d2c2274696d657374616d70223a6e756c6c2c22696e737472756374696f6e73223a6e756c6c2c226b696e64223a2272657175657374222c2272756e5f6964223a6e756c6c2c22636f6e766572736174696f6e5f6964223a6e756c6c2c226d65746164617461223a6e756c6c2c227374617465223a22636f6d706c657465227d5d');
INSERT INTO public.devkit_history VALUES (6, 'T-d1fd5b4367d6', '\x5b7b227061727473223a5b7b22746f6f6c5f6e616d65223a227368656c6c5f636f6d6d616e64222c2261726773223a227b5c22636f6d6d616e645c223a205c226563686f2066696e6973686564207c20746565202d6120717569636b5c227d222c22746f6f6c5f63616c6c5f6964223a2263616c6c5f3131222c22746f6f6c5f6b696e64223a6e756c6c2c2275695f7669736962696c697479223a6e756c6c2c226964223a2266635f63616c6c5f3131222c2270726f76696465725f6e616d65223a226f70656e6169222c2270726f76696465725f64657461696c73223a6e756c6c2c22706172745f6b696e64223a22746f6f6c2d63616c6c227d2c7b22746f6f6c5f6e616d65223a227368656c6c5f636f6d6d616e64222c2261726773223a227b5c22636f6d6d616e645c223a205c226563686f2073746172746564203e3e20736c6f773b206578656320736c656570203630305c227d222c22746f6f6c5f63616c6c5f6964223a2263616c6c5f3132222c22746f6f6c5f6b696e64223a6e756c6c2c2275695f7669736962696c697479223a6e756c6c2c226964223a2266635f63616c6c5f3132222c2270726f76696465725f6e616d65223a226f70656e6169222c2270726f76696465725f64657461696c73223a6e756c6c2c22706172745f6b696e64223a22746f6f6c2d63616c6c227d5d2c227573616765223a7b22696e7075745f746f6b656e73223a302c2263616368655f77726974655f746f6b656e73223a302c2263616368655f77726974655f31685f746f6b656e73223a302c2263616368655f726561645f746f6b656e73223a302c226f75747075745f746f6b656e73223a302c22756e6d656173757265645f7265717565737473223a312c226f75747075745f726561736f6e696e675f746f6b656e73223a302c22696e7075745f617564696f5f746f6b656e73223a302c2263616368655f617564696f5f726561645f746f6b656e73223a302c226f75747075745f617564696f5f746f6b656e73223a302c22617564696f5f7365636f6e6473223a302e302c2264657461696c73223a7b7d2c22636f7374223a6e756c6c7d2c226d6f64656c5f6e616d65223a227363726970746564222c226d6f64656c5f6964223a226f70656e61693a7363726970746564222c2274696d657374616d70223a22323032372d30312d31305430333a31353a33332e3533383131395a222c22726571756573745f74696d657374616d70223a22323032372d30312d31305430333a31353a33332e3532393532305a222c226475726174696f6e223a225054302e30303838323453222c226b696e64223a22726573706f6e7365222c2270726f76696465725f6e616d65223a226f70656e6169222c2270726f76696465725f75726c223a22687474703a2f2f3132372e302e302e313a33353131312f76312f222c2270726963696e675f70726f7669646572223a6e756c6c2c2263616e6f6e6963616c5f73797374656d223a226f70656e6169222c2270726f76696465725f64657461696c73223a7b2266696e6973685f726561736f6e223a22636f6d706c65746564222c2274696d657374616d70223a22313937302d30312d30315430303a30303a30315a227d2c2270726f76696465725f726573706f6e73655f6964223a22726573705f3133222c2266696e6973685f726561736f6e223a2273746f70222c2272756e5f6964223a2230316132666439382d316130392d373631332d386130642d376534626465376532366635222c22636f6e766572736174696f6e5f6964223a2230316132666439382d316130392d373631332d386130642d376534633061336162636462222c226d65746164617461223a6e756c6c2c22776f726b73706163655f726566223a7b2270726f7669646572223a226c6f63616c222c226964223a222f636865636b6f7574227d2c22686973746f72795f646967657374223a6e756c6c2c226661696c65645f617474656d707473223a6e756c6c2c227374617465223a22636f6d706c657465227d5d');
INSERT INTO public.devkit_history VALUES (7, 'T-d3ce3877bfdd', '\x5b7b227061727473223a5b7b22636f6e74656e74223a227468696e6b222c2274696d657374616d70223a22323032372d30312d31305430333a31353a33332e3533323039325a222c22706172745f6b696e64223a22757365722d70726f6d7074227d5d2c2274696d657374616d70223a6e756c6c2c22696e737472756374696f6e73223a6e756c6c2c226b696e64223a2272657175657374222c2272756e5f6964223a6e756c6c2c22636f6e766572736174696f6e5f6964223a6e756c6c2c226d65746164617461223a6e756c6c2c227374617465223a22636f6d706c657465227d5d');
INSERT INTO public.devkit_threads VALUES ('T-3aa0fa574516', 'idle', 'Test', NULL, 'count', '{"agent":{"key":"idle","definition":{"label":"Test","description":"A test","color":null,"model":null,"serverOnly":false,"mcpServers":[],"tools":["shell_command"],"draft":false,"instructions":"Be a test."},"source":"workspace","folder":"/checkout/.amp/agents/idle"},"model":"openai/scripted","above":[],"depth":0,"hosted":null,"starter":null}', 'host:dddddddd', 'idle', NULL, 'T-3aa0fa574516', 'dddddddddddddddddddddddddddddddd', 'dddddddddddddddddddddddddddddddd', '436e4138fa0424b40f624bbc', 1799550931.9622633, 1799550933.4094734, 4, 1, 1, 1, NULL, 1, 0);
INSERT INTO public.devkit_threads VALUES ('T-d1fd5b4367d6', 'shell', 'Test', NULL, 'run both', '{"agent":{"key":"shell","definition":{"label":"Test","description":"A test","color":null,"model":null,"serverOnly":false,"mcpServers":[],"tools":["shell_command"],"draft":false,"instructions":"Be a test."},"source":"workspace","folder":"/checkout/.amp/agents/shell"},"model":"openai/scripted","above":[],"depth":0,"hosted":null,"starter":null}', 'host:dddddddd', 'running', NULL, 'T-d1fd5b4367d6', 'dddddddddddddddddddddddddddddddd', 'dddddddddddddddddddddddddddddddd', '436e4138fa0424b40f624bbc', 1799550931.9976335, 1799550933.612783, 4, 1, 1, 0, '91442564446d4eaebc4c6d04972fc54d', 1, 1);
INSERT INTO public.devkit_threads VALUES ('T-d3ce3877bfdd', 'thinking', 'Test', NULL, 'think', '{"agent":{"key":"thinking","definition":{"label":"Test","description":"A test","color":null,"model":null,"serverOnly":true,"mcpServers":[],"tools":[],"draft":false,"instructions":"Be a test."},"source":"workspace","folder":"/checkout/.amp/agents/thinking"},"model":"openai/scripted","above":[],"depth":0,"hosted":null,"starter":null}', 'host:dddddddd', 'running', NULL, 'T-d3ce3877bfdd', 'dddddddddddddddddddddddddddddddd', 'anywhere', '436e4138fa0424b40f624bbc', 1799550932.021545, 1799550933.6257262, 2, 2, 1, 0, 'a356040e96274497947ec7a194c28bc0', 1, 1);
INSERT INTO public.devkit_threads VALUES ('T-b21342a85ba7', 'queued', 'Test', NULL, 'sent after the kill', '{"agent":{"key":"queued","definition":{"label":"Test","description":"A test","color":null,"model":null,"serverOnly":false,"mcpServers":[],"tools":[],"draft":false,"instructions":"Be a test."},"source":"workspace","folder":"/checkout/.amp/agents/queued"},"model":"openai/scripted","above":[],"depth":0,"hosted":null,"starter":null}', NULL, 'queued', NULL, 'T-b21342a85ba7', 'dddddddddddddddddddddddddddddddd', 'anywhere', '436e4138fa0424b40f624bbc', 1799550932.0645835, 1799550934.7948277, 1, 1, 0, 0, NULL, 0, 0);
SELECT pg_catalog.setval('public.devkit_format_version_seq', 1, false);
SELECT pg_catalog.setval('public.devkit_history_id_seq', 7, true);
ALTER TABLE ONLY dbos.application_versions
    ADD CONSTRAINT application_versions_pkey PRIMARY KEY (version_id);
ALTER TABLE ONLY dbos.application_versions
    ADD CONSTRAINT application_versions_version_name_key UNIQUE (version_name);
ALTER TABLE ONLY dbos.dbos_migrations
    ADD CONSTRAINT dbos_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY dbos.durable_object_state
    ADD CONSTRAINT durable_object_state_pkey PRIMARY KEY (application_name, object_name, object_id, key);
ALTER TABLE ONLY dbos.event_dispatch_kv
    ADD CONSTRAINT event_dispatch_kv_pkey PRIMARY KEY (service_name, workflow_fn_name, key);
ALTER TABLE ONLY dbos.external_objects
    ADD CONSTRAINT external_objects_pkey PRIMARY KEY (store_id, object_key);
ALTER TABLE ONLY dbos.notifications
    ADD CONSTRAINT notifications_pkey PRIMARY KEY (message_uuid);
ALTER TABLE ONLY dbos.operation_outputs
    ADD CONSTRAINT operation_outputs_pkey PRIMARY KEY (workflow_uuid, function_id);
ALTER TABLE ONLY dbos.queues
    ADD CONSTRAINT queues_name_key UNIQUE (name);
ALTER TABLE ONLY dbos.queues
    ADD CONSTRAINT queues_pkey PRIMARY KEY (queue_id);
ALTER TABLE ONLY dbos.streams
    ADD CONSTRAINT streams_pkey PRIMARY KEY (workflow_uuid, key, "offset");
ALTER TABLE ONLY dbos.workflow_events_history
    ADD CONSTRAINT workflow_events_history_pkey PRIMARY KEY (workflow_uuid, function_id, key);
ALTER TABLE ONLY dbos.workflow_events
    ADD CONSTRAINT workflow_events_pkey PRIMARY KEY (workflow_uuid, key);
ALTER TABLE ONLY dbos.workflow_input
    ADD CONSTRAINT workflow_input_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY dbos.workflow_output
    ADD CONSTRAINT workflow_output_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY dbos.workflow_schedules
    ADD CONSTRAINT workflow_schedules_pkey PRIMARY KEY (schedule_id);
ALTER TABLE ONLY dbos.workflow_schedules
    ADD CONSTRAINT workflow_schedules_schedule_name_key UNIQUE (schedule_name);
ALTER TABLE ONLY dbos.workflow_status
    ADD CONSTRAINT workflow_status_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY public.devkit_entries
    ADD CONSTRAINT devkit_entries_pkey PRIMARY KEY (thread, seq);
ALTER TABLE ONLY public.devkit_format
    ADD CONSTRAINT devkit_format_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.devkit_history
    ADD CONSTRAINT devkit_history_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.devkit_images
    ADD CONSTRAINT devkit_images_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.devkit_threads
    ADD CONSTRAINT devkit_threads_pkey PRIMARY KEY (id);
CREATE INDEX idx_application_versions_owner_timestamp ON dbos.application_versions USING btree (application_name, version_timestamp DESC);
CREATE INDEX idx_application_versions_timestamp ON dbos.application_versions USING btree (version_timestamp DESC);
CREATE INDEX idx_external_objects_store_created_at ON dbos.external_objects USING btree (store_id, created_at);
CREATE INDEX idx_operation_outputs_completed_at_function_name_v2 ON dbos.operation_outputs USING btree (completed_at_epoch_ms, function_name) INCLUDE (application_name);
CREATE INDEX idx_operation_outputs_retention ON dbos.operation_outputs USING btree (retention_timestamp);
CREATE INDEX idx_workflow_input_retention ON dbos.workflow_input USING btree (retention_timestamp);
CREATE INDEX idx_workflow_output_retention ON dbos.workflow_output USING btree (retention_timestamp);
CREATE INDEX idx_workflow_status_archive_pending ON dbos.workflow_status USING btree (application_name, completed_at, workflow_uuid) WHERE (archive_pending IS TRUE);
CREATE INDEX idx_workflow_status_attributes ON dbos.workflow_status USING gin (attributes) WHERE (attributes IS NOT NULL);
CREATE INDEX idx_workflow_status_completed_at ON dbos.workflow_status USING btree (completed_at) WHERE (completed_at IS NOT NULL);
CREATE INDEX idx_workflow_status_deadline_v2 ON dbos.workflow_status USING btree (workflow_deadline_epoch_ms) WHERE ((status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text, 'DELAYED'::text, 'SUSPENDED'::text])) AND (workflow_deadline_epoch_ms IS NOT NULL));
CREATE INDEX idx_workflow_status_delayed ON dbos.workflow_status USING btree (delay_until_epoch_ms) WHERE (status = 'DELAYED'::text);
CREATE INDEX idx_workflow_status_failed ON dbos.workflow_status USING btree (status, created_at) WHERE (status = ANY (ARRAY['ERROR'::text, 'CANCELLED'::text, 'MAX_RECOVERY_ATTEMPTS_EXCEEDED'::text]));
CREATE INDEX idx_workflow_status_forked_from ON dbos.workflow_status USING btree (forked_from) WHERE (forked_from IS NOT NULL);
CREATE INDEX idx_workflow_status_in_flight_v2 ON dbos.workflow_status USING btree (queue_name, status, priority, created_at) INCLUDE (application_name) WHERE (status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text]));
CREATE INDEX idx_workflow_status_object ON dbos.workflow_status USING btree (object_name, created_at) INCLUDE (application_name) WHERE (object_name IS NOT NULL);
CREATE INDEX idx_workflow_status_object_id ON dbos.workflow_status USING btree (object_id, created_at) INCLUDE (application_name) WHERE (object_id IS NOT NULL);
CREATE INDEX idx_workflow_status_parent_workflow_id ON dbos.workflow_status USING btree (parent_workflow_id) WHERE (parent_workflow_id IS NOT NULL);
CREATE INDEX idx_workflow_status_partition_dequeue_v3 ON dbos.workflow_status USING btree (queue_name, status, queue_partition_key, priority, created_at, workflow_uuid) INCLUDE (application_name) WHERE ((status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text])) AND (queue_partition_key IS NOT NULL));
CREATE INDEX idx_workflow_status_pending ON dbos.workflow_status USING btree (created_at) WHERE (status = 'PENDING'::text);
CREATE INDEX idx_workflow_status_rate_limited ON dbos.workflow_status USING btree (queue_name, started_at_epoch_ms) WHERE (rate_limited = true);
CREATE INDEX idx_workflow_status_schedule_name ON dbos.workflow_status USING btree (schedule_name) WHERE (schedule_name IS NOT NULL);
CREATE INDEX idx_workflow_status_started_at ON dbos.workflow_status USING btree (started_at_epoch_ms) WHERE (started_at_epoch_ms IS NOT NULL);
CREATE INDEX idx_workflow_status_suspended ON dbos.workflow_status USING btree (delay_until_epoch_ms) WHERE (status = 'SUSPENDED'::text);
CREATE INDEX idx_workflow_topic ON dbos.notifications USING btree (destination_uuid, topic);
CREATE UNIQUE INDEX uq_application_versions_owner_version ON dbos.application_versions USING btree (application_name, version_name) WHERE (application_name IS NOT NULL);
CREATE UNIQUE INDEX uq_application_versions_unclaimed_version ON dbos.application_versions USING btree (version_name) WHERE (application_name IS NULL);
CREATE UNIQUE INDEX uq_workflow_status_dedup_id ON dbos.workflow_status USING btree (queue_name, deduplication_id) WHERE (deduplication_id IS NOT NULL);
CREATE INDEX workflow_status_created_at_index ON dbos.workflow_status USING btree (created_at);
CREATE INDEX ix_devkit_chatter_family ON public.devkit_chatter USING btree (family);
CREATE INDEX ix_devkit_history_thread ON public.devkit_history USING btree (thread);
CREATE INDEX ix_devkit_threads_origin ON public.devkit_threads USING btree (origin);
CREATE INDEX ix_devkit_threads_parent ON public.devkit_threads USING btree (parent);
CREATE INDEX ix_devkit_threads_state ON public.devkit_threads USING btree (state);
CREATE INDEX ix_devkit_threads_updated ON public.devkit_threads USING btree (updated);
ALTER TABLE ONLY dbos.notifications
    ADD CONSTRAINT notifications_destination_uuid_fkey FOREIGN KEY (destination_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY dbos.streams
    ADD CONSTRAINT streams_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY dbos.workflow_events_history
    ADD CONSTRAINT workflow_events_history_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY dbos.workflow_events
    ADD CONSTRAINT workflow_events_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
