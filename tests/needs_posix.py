"""What is left out on Windows: the tests that need signals, a pty, a POSIX shell, pipes with names, modes or links."""

# These can't even be imported there.
FILES = ["batch/test_processes.py", "engine/test_warm.py", "loop/test_resume.py"]
FIXTURES = {"in_a_terminal", "postgres_server"}
TESTS = {
    "test_a_change_in_write_ahead_mode_is_seen",
    "test_a_command_that_times_out_is_ended_with_its_children",
    "test_a_dead_server_is_started_again_once",
    "test_a_file_that_becomes_a_link_to_outside_is_not_served_from_the_index",
    "test_a_killed_agent_leaves_no_query_and_no_copy",
    "test_a_shell_command_ends_with_the_agent",
    "test_a_stdio_server_is_started_once_and_stopped_on_exit",
    "test_an_edit_that_keeps_the_size_and_the_time_is_seen",
    "test_an_index_is_the_owners_alone",
    "test_at_a_real_terminal_the_address_is_shown",
    "test_docs_reads_nothing_outside_its_folder",
    "test_its_child_gets_none_of_a_piped_chat",
    "test_its_output_arrives_whole",
    "test_make_passes_the_question_as_text",
    "test_many_processes_write_to_one_session_from_its_creation_on",
    "test_nothing_outside_the_folder_or_hidden_is_read",
    "test_scripted_models_share_an_index",
    "test_shell_asks_first_and_an_approval_is_not_kept",
    "test_the_import_limit_covers_a_pipe",
    "test_the_timeout_holds_against_a_thread_that_it_left",
    "test_the_timeout_holds_against_the_gil_and_the_run_can_be_resumed",
    "test_tokens_are_kept_like_keys",
    "test_what_it_prints_is_plain_and_holds_no_key",
}
