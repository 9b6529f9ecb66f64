-- Whoever may use `head` may likewise use the tables that this transaction has made. Replicas and
-- backups that run under other roles then carry on after a migration.
DO $$
DECLARE
    allowed record;
BEGIN
    FOR allowed IN
        SELECT made.oid::regclass AS name, privilege_type, grantee
        FROM pg_class AS made, pg_class AS head,
             aclexplode(coalesce(head.relacl, acldefault('r', head.relowner)))
        WHERE head.oid = 'head'::regclass AND made.relkind = 'r'
          AND made.xmin::text = (txid_current() % 4294967296)::text
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', allowed.privilege_type, allowed.name,
                       CASE allowed.grantee WHEN 0 THEN 'PUBLIC' ELSE allowed.grantee::regrole::text END);
    END LOOP;
END $$
